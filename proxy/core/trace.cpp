#include "proxy/core/trace.hpp"

#include <array>

namespace backstop {

std::string AttemptRecord::result() const {
  if (cause) return std::string(name_of(*cause));
  return status != 0 ? std::to_string(status) : state == State::under_way ? "under_way" : "cancelled";
}

std::string_view name_of(Sharing sharing) {
  constexpr std::array<std::string_view, 4> names{"", "joined", "replayed", "rejoined"};
  return names.at(static_cast<std::size_t>(sharing));
}

std::string_view name_of(AttemptRecord::Role role) {
  constexpr std::array<std::string_view, 4> names{"first", "retry", "hedge", "continuation"};
  return names.at(static_cast<std::size_t>(role));
}

std::string_view name_of(Stage stage) {
  constexpr std::array<std::string_view, 8> names{"request_body",     "store",  "response", "first_content",
                                                  "rest_of_response", "stream", "client",   "tunnel"};
  return names.at(static_cast<std::size_t>(stage));
}

bool Trace::went_wrong() const {
  const auto is_troubled = [](const AttemptRecord& attempt) {
    return attempt.state == AttemptRecord::State::failed || attempt.state == AttemptRecord::State::cancelled;
  };
  return failed() || left_early || std::ranges::any_of(attempts, is_troubled);
}

bool Trace::has_failed(const AttemptRecord& attempt) const {
  return attempt.state == AttemptRecord::State::failed || (attempt.state == AttemptRecord::State::streaming && cut) ||
         (was_hanging && &attempt == &attempts.back());
}

const AttemptRecord* Trace::decisive_attempt() const {
  return attempts.empty() ? nullptr
                          : &attempts[std::min(answering_attempt.value_or(attempts.size()), attempts.size() - 1)];
}

Duration Trace::length_of(const AttemptRecord& attempt) const {
  const bool goes_on =
      attempt.state == AttemptRecord::State::under_way || attempt.state == AttemptRecord::State::streaming;
  return goes_on ? length - reading - attempt.start : attempt.length;
}

std::optional<Usage> Trace::sum_usage(bool only_wasted) const {
  std::optional<Usage> sum;
  for (const AttemptRecord& attempt : attempts) {
    if (attempt.usage && (!only_wasted || is_wasted(attempt))) sum = sum.value_or(Usage{}) += *attempt.usage;
  }
  return sum;
}

std::optional<double> Trace::cost() const {
  std::optional<double> sum;
  for (const AttemptRecord& attempt : attempts) {
    if (attempt.cost) sum = sum.value_or(0) + *attempt.cost;
  }
  return sum;
}

std::int64_t Trace::estimated_tokens() const {
  std::int64_t sum = 0;
  for (const AttemptRecord& attempt : attempts) sum += attempt.estimated_tokens;
  return sum;
}

std::string Trace::injected_faults() const {
  std::string names;
  for (const AttemptRecord& attempt : attempts) {
    if (attempt.injected) names.append(names.empty() ? "" : ", ").append(name_of(*attempt.injected));
  }
  return names;
}

}  // namespace backstop
