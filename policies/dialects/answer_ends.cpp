#include "policies/dialects/answer_ends.hpp"

namespace backstop {

namespace {

/// Inside a string the quotes would be escaped, so this can only find a key.
JsonView last_member(std::string_view text, std::string_view key) {
  const std::string wanted = std::string(1, '"').append(key).append("\":");
  for (auto at = text.rfind(wanted); at != std::string_view::npos; at = text.substr(0, at).rfind(wanted)) {
    if (const JsonView value(text.substr(at + wanted.size()));
        value.is_set() && (value.is_object() || !key.starts_with("usage")))
      return value;
  }
  return {};
}

}  // namespace

void AnswerEnds::add(std::string_view bytes) {
  start_ += bytes.substr(0, kept_of_start - start_.size());
  if (end_.size() + bytes.size() > 2 * kept_of_end) {
    bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kept_of_end));
    end_.erase(0, end_.size() - std::min(end_.size(), kept_of_end - bytes.size()));
  }
  end_ += bytes;
}

JsonView AnswerEnds::last(std::string_view key) const {
  const JsonView found = last_member(end_, key);
  return found.exists() ? found : last_member(start_, key);
}

std::optional<Usage> AnswerEnds::usage() const {
  UsageCounter counter;
  // A Messages stream gives its input in its first event, and its output in its last.
  counter.read(last_member(start_, "message")["usage"]);
  for (const auto* key : {"usage", "usageMetadata"}) counter.read(last(key));
  for (const auto* key : {"prompt_eval_count", "eval_count"}) counter.read(key, last(key));
  return counter.usage();
}

JsonView AnswerEnds::closing_error() const {
  constexpr std::ptrdiff_t most_after_it = 64;
  const JsonView error = last_member(end_, "error");
  const auto raw = error.is_object() ? error.raw() : std::string_view{};
  return !raw.empty() && &end_.back() - &raw.back() <= most_after_it ? error : JsonView();
}

}  // namespace backstop
