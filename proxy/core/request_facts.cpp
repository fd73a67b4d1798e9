#include "proxy/core/request_facts.hpp"

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_model_name = 256;
constexpr std::size_t largest_read_on_demand = 512 * kib;
constexpr std::uint64_t surveyed_per_turn = 128 * kib;

}  // namespace

Task<SurveyedBody> survey(const Payload& body) {
  RequestSurvey reader;
  for (std::uint64_t offset = 0; offset < body.size();) {
    if (offset > 0) co_await sleep_for(0s);
    std::string buffer;
    for (const std::uint64_t end = std::min(body.size(), offset + surveyed_per_turn); offset < end;) {
      const auto piece = body.read(offset, buffer).substr(0, end - offset);
      reader.add(piece);
      offset += piece.size();
    }
  }
  co_return reader.facts();
}

bool RequestFacts::has_large_body() const { return needs_body() && request_.body_size() > largest_read_on_demand; }

Task<> RequestFacts::read_whole_body() {
  const MemoryLease slices(surveyed_per_turn);
  const SurveyedBody surveyed = co_await survey(*request_.body);
  body_ = static_cast<const BodyFacts&>(surveyed);
  known_.set();
}

const BodyFacts& RequestFacts::knowing(Topic topic) {
  const auto bit = static_cast<std::size_t>(topic);
  if (!known_[bit] && request_.body) {
    request_.body->inspect([&](std::string_view text) { body_.read(topic, text); });
    known_.set(bit);
  }
  return body_;
}

const std::string& RequestFacts::model() {
  if (model_) return *model_;
  std::string name = percent_decode(admission_.route->dialect->model_in_path(request_.path()));
  if (name.empty() && admission_.operation.is_inference()) name = knowing(Topic::model).model;
  if (contains(name, "\\")) name = JsonView('"' + name + '"').decoded();
  return model_.emplace(printable(name, longest_model_name));
}

bool RequestFacts::is_repeatable() {
  const auto body_can_act = [this] {
    // We cannot see into a compressed request, so it may hold anything.
    const auto encoding = request_.headers.get("content-encoding");
    return (request_.body && !encoding.empty() && !iequals(encoding, "identity")) ||
           knowing(Topic::reach).reach.can_act();
  };
  if (!is_repeatable_)
    is_repeatable_ =
        backstop::is_repeatable(admission_.rule->policy, request_.method, admission_.operation, body_can_act);
  return *is_repeatable_;
}

bool RequestFacts::asks_for_stream() {
  const Operation& operation = admission_.operation;
  return operation.always_streams || (operation.is_inference() && knowing(Topic::stream).asks_for_stream);
}

std::size_t RequestFacts::choices() {
  // Every stream asks this, and hardly any request has the key, so a quick search comes before the slow reading.
  bool may_have_key = known_.all();
  if (!may_have_key && request_.body) {
    request_.body->inspect([&](std::string_view text) {
      for (const auto key : admission_.operation.stream->choices_keys) may_have_key |= may_contain(text, key);
    });
  }
  return may_have_key ? knowing(Topic::choices).choices : 1;
}

std::size_t RequestFacts::tier() {
  if (admission_.operation.work != Work::generation || !request_.body) return 0;
  bool may_have_key = known_.all() || contains(request_.headers.get("anthropic-beta"), "fast-mode");
  if (!may_have_key)
    request_.body->inspect([&](std::string_view text) { may_have_key = may_contain(text, R"(_tier")"); });
  return may_have_key ? knowing(Topic::tier).tier : 0;
}

std::optional<std::int64_t> RequestFacts::most_output() {
  constexpr std::size_t most_choices = 1024;
  if (admission_.operation.work != Work::generation) return 0;
  const auto each = knowing(Topic::output_limit).output_limit;
  const auto count =
      static_cast<std::int64_t>(std::clamp<std::size_t>(knowing(Topic::choices).choices, 1, most_choices));
  return each ? std::optional{*each * count} : std::nullopt;
}

std::optional<StoredObject> RequestFacts::stored_object() {
  if (const auto profile = request_.headers.find("anthropic-user-profile-id"))
    return StoredObject{std::string(*profile)};
  if (admission_.operation.is_inference()) return knowing(Topic::stored_objects).stored_object;
  return admission_.route->dialect == &generic_dialect() ? std::nullopt : stored_object_at(request_.path());
}

}  // namespace backstop
