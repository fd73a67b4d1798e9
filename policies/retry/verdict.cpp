#include "policies/retry/verdict.hpp"

namespace backstop {
namespace {

using enum Verdict::Kind;

bool is_refusal(const ErrorFacts& answer) {
  return answer.status == 408 || answer.status == 429 || answer.status == 529 || (answer.status == 503 && answer.hint);
}

bool is_in(const StatusSet& statuses, int status) {
  const auto index = static_cast<std::size_t>(status);
  return index < statuses.size() && statuses[index];
}

Verdict::Kind kind_of(const ErrorFacts& answer, const StatusSet& listed) {
  if (answer.status == 429 && answer.quota_spent) return quota_spent;
  if (answer.should_retry == false) return hopeless;
  if (answer.should_retry != true && !is_in(listed, answer.status)) return unlisted;
  return is_refusal(answer) ? refused : in_doubt;
}

Verdict::Kind kind_of(Cause cause, bool sent) {
  switch (cause) {
    case Cause::certificate:
      return hopeless;
    case Cause::deadline:
    case Cause::shutting_down:
      return out_of_time;
    case Cause::circuit_open:
      return circuit_open;
    case Cause::circuit_probing:
      return circuit_probing;
    case Cause::cooling_down:
      return cooling_down;
    default:
      return sent ? in_doubt : unsent;
  }
}

}  // namespace

Verdict judge(const ErrorFacts& answer, const StatusSet& listed) {
  const auto kind = kind_of(answer, listed);
  const bool down = is_in(server_errors(), answer.status) && !is_refusal(answer);
  return {.kind = kind,
          .status = answer.status,
          .hint = answer.hint,
          .hint_in_body = answer.hint_in_body,
          .may_have_acted = kind == in_doubt || down,
          .signals_outage = down};
}

Verdict judge(Cause cause, bool sent, const std::optional<Hold>& hold) {
  if (hold) return {.kind = kind_of(cause, sent), .hint = hold->remaining, .spread = hold->spread};
  return {.kind = kind_of(cause, sent), .may_have_acted = sent, .signals_outage = true};
}

}  // namespace backstop
