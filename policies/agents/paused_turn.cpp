#include "policies/agents/paused_turn.hpp"

#include <fmt/format.h>

#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int deepest_usage = 8;

bool is_whole_array(JsonView value) { return value.is_array() && !value.raw().empty(); }

std::string concatenated(JsonView first, JsonView second) {
  const auto inside = [](JsonView array) { return trim(array.raw().substr(1, array.raw().size() - 2)); };
  return fmt::format("[{}{}{}]", inside(first), first.is_set() && second.is_set() ? "," : "", inside(second));
}

/// Adds counts, and joins lists and objects. Of two labels, the later one stands.
std::string summed(JsonView earlier, JsonView later, int depth = 0) {
  const auto first = earlier.integer();
  const auto second = later.integer();
  if (std::int64_t sum = 0; first && second && !__builtin_add_overflow(*first, *second, &sum))
    return std::to_string(sum);
  if (is_whole_array(earlier) && is_whole_array(later)) return concatenated(earlier, later);
  if (!earlier.is_object() || !later.is_object() || depth == deepest_usage) {
    return std::string(later.is_set() || !earlier.exists() ? later.raw() : earlier.raw());
  }
  std::string members;
  for (const auto& [key, value] : later)
    members += fmt::format(",\"{}\":{}", key, summed(earlier[key], value, depth + 1));
  for (const auto& [key, value] : earlier) {
    if (!later[key].exists()) members += fmt::format(",\"{}\":{}", key, value.raw());
  }
  return fmt::format("{{{}}}", after(members, ','));
}

/// A request's `container`, which may also list skills, made to name this one.
std::string with_id(JsonView container, JsonView id) {
  if (!container.is_object()) return std::string(id.raw());
  std::string merged = fmt::format(R"({{"id":{})", id.raw());
  for (const auto& [key, value] : container) {
    if (key != "id") merged += fmt::format(",\"{}\":{}", key, value.raw());
  }
  return merged + "}";
}

/// Gives a request's member a value: in its `place`, or after the messages if it has none.
TextEdit setting(std::string_view key, std::string value, TextPlace place, const SurveyedBody& request) {
  if (place.length > 0) return {place, std::move(value)};
  return {{request.messages.end(), 0}, fmt::format(R"(,"{}":{})", key, value)};
}

}  // namespace

std::optional<Continuation> continuation_of(const SurveyedBody& request, std::string_view container,
                                            std::string_view paused) {
  const auto content = JsonView(paused)["content"];
  if (request.messages.length == 0 || request.creates_thread || !is_whole_array(content)) return std::nullopt;
  Continuation next;
  next.edits.push_back(
      {{request.messages.end() - 1, 0},
       fmt::format(R"({}{{"role":"assistant","content":{}}})", request.has_messages ? "," : "", content.raw())});
  const auto token = JsonView(paused)["stop_details"]["resumption"]["token"];
  if (token.is_string())
    next.edits.push_back(setting("resumption", fmt::format(R"({{"type":"enabled","token":{}}})", token.raw()),
                                 request.resumption, request));

  // Code that was running in a container goes on only in that container.
  const auto id = JsonView(paused)["container"]["id"];
  next.names_container = id.is_string();
  if (next.names_container)
    next.edits.push_back(setting("container", with_id(JsonView(container), id), request.container, request));
  return next;
}

std::optional<std::string> join_messages(std::string_view earlier, std::string_view later) {
  const auto first = JsonView(earlier)["content"];
  const auto second = JsonView(later)["content"];
  if (!is_whole_array(first) || !is_whole_array(second)) return std::nullopt;

  std::string joined = splice(later, second.raw(), concatenated(first, second));
  const auto usage = JsonView(joined)["usage"];
  if (!usage.is_object()) return joined;
  return splice(joined, usage.raw(), summed(JsonView(earlier)["usage"], usage));
}

}  // namespace backstop
