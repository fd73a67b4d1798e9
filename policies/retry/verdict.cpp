#include "policies/retry/verdict.hpp"

#include "policies/retry/known_errors.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

using enum Verdict::Kind;

/// Whether the status itself says that nothing was done. An LLM vendor's 408 says that its own work timed out.
bool is_refusal(const ErrorAnswer& answer, bool has_hint) {
  if (answer.status == 429 || answer.status == 529 || (answer.status == 503 && has_hint)) return true;
  if (answer.status == 402) return answer.from_llm_vendor && has_hint;
  return answer.status == (answer.from_llm_vendor ? 498 : 408);
}

/// AWS says with a 403 what others say with a 401.
bool disowns_credential(int status, const VendorError& error) {
  if (status != 400 && status != 403) return status == 401;
  return error.has_code("expiredtoken*") || error.has_code("unrecognizedclient*") ||
         (status == 403 && contains(error.message, "token") && contains(error.message, "expired"));
}

bool says_unknown(Meaning meaning, const VendorError& error) {
  return meaning.status == 404 || error.has_code("*not_found*") || error.has_code("invalid_encrypted_content") ||
         mentions(error.message, {"not found", "not exist", "no such"});
}

bool is_in(const StatusSet& statuses, int status) {
  const auto index = static_cast<std::size_t>(status);
  return index < statuses.size() && statuses[index];
}

const ErrorRule* first_rule(const std::vector<ErrorRule>& rules, const VendorError& error, int status, int meant) {
  const auto found = std::ranges::find_if(rules, [&](const ErrorRule& rule) {
    return (!rule.status || rule.status == status || rule.status == meant) &&
           (rule.code.empty() || std::ranges::count(error.codes, to_lower(rule.code)) > 0) &&
           contains(error.message, to_lower(rule.contains));
  });
  return found == rules.end() ? nullptr : &*found;
}

/// Gives `in_doubt` for every error that may be retried.
Verdict::Kind kind_of(const ErrorAnswer& answer, Meaning meaning, const StatusSet& listed) {
  if (meaning.fault == Fault::quota || iequals(answer.should_retry, "false")) return lasting;
  if (iequals(answer.should_retry, "true")) return in_doubt;
  // A policy that lists 404, say, has its reasons. One that lists 429 did not mean a refusal that came as one.
  const bool is_listed = is_in(listed, meaning.status);
  if (is_lasting(meaning.fault) && !meaning.by_status_alone &&
      (!is_listed || meaning.status == 408 || meaning.status == 429))
    return lasting;
  return is_listed ? in_doubt : unlisted;
}

Verdict::Kind kind_of(Cause cause, bool sent) {
  switch (cause) {
    case Cause::certificate:
    case Cause::proxy_refused:
    case Cause::foreign_key:
      return lasting;
    case Cause::no_credential:
      return no_credential;
    case Cause::deadline:
    case Cause::shutting_down:
      return out_of_time;
    case Cause::queue_timeout:
      return too_late;
    case Cause::circuit_open:
      return circuit_open;
    case Cause::circuit_probing:
      return circuit_probing;
    case Cause::cooling_down:
      return cooling_down;
    case Cause::outage:
      return outage;
    case Cause::rate_limited:
      return rate_limited;
    case Cause::out:
      return out;
    default:
      return sent ? in_doubt : unsent;
  }
}

}  // namespace

Move move_after(const Verdict& verdict) {
  if (verdict.kind == out || verdict.closes_account) return Move::out;
  if (verdict.kind == no_credential) return Move::no_credential;
  if (verdict.lacks_room() || verdict.fault == Fault::rate_limit) return Move::no_room;
  if (verdict.held_back()) return Move::down;
  return verdict.timed_out ? Move::silence : verdict.is_unknown_there ? Move::unknown_there : Move::failure;
}

Verdict judge(const ErrorAnswer& answer, const Policy& policy, WallTime now) {
  const VendorError error(answer.body, answer.type);
  const bool inside = answer.status < 400;
  Meaning meaning = answer.from_llm_vendor || inside ? meaning_of(error, answer.status) : meaning_of(answer.status);
  // Credit that calls under way are holding comes back, as when a rate limit refills.
  if (meaning.status == 402 && answer.from_llm_vendor &&
      (header_hint(answer.hints, now) || body_hint(error, true, now)))
    meaning = {Fault::rate_limit, 429};
  const ErrorRule* rule = first_rule(policy.errors, error, answer.status, meaning.status);
  const bool told_to_retry = rule != nullptr && rule->then == ErrorRule::Then::retry;
  if (told_to_retry && is_lasting(meaning.fault))
    meaning.fault = meaning.status == 429 ? Fault::rate_limit : Fault::none;

  Verdict verdict{.fault = meaning.fault, .status = meaning.status, .code = error.name};
  const bool is_rate_limit = meaning.fault == Fault::rate_limit;
  if (!inside || is_rate_limit) verdict.hint = header_hint(answer.hints, now);
  if (!verdict.hint) {
    verdict.hint = body_hint(error, is_rate_limit, now);
    verdict.hint_in_body = verdict.hint.has_value();
  }

  verdict.kind = rule == nullptr ? kind_of(answer, meaning, policy.retry.statuses) : told_to_retry ? in_doubt : lasting;
  verdict.falls_back = rule != nullptr
                           ? rule->then == ErrorRule::Then::fall_back
                           : !verdict.is_passing() && std::ranges::count(policy.failover.when, meaning.fault) > 0;

  const bool is_key_refused = meaning.fault == Fault::auth && (meaning.status == 401 || !meaning.by_status_alone);
  const bool is_spent = meaning.fault == Fault::quota && !error.message.starts_with("request too large");
  verdict.closes_account =
      (is_key_refused || is_spent) && verdict.is_final() && (rule == nullptr || verdict.falls_back);
  verdict.is_unknown_there = verdict.is_final() && says_unknown(meaning, error);
  verdict.wants_new_credential = disowns_credential(answer.status, error);

  // What the vendor may have done follows from the status that it sent, whatever a table or a rule makes of it.
  const bool did_nothing = is_refusal(answer, verdict.hint.has_value());
  if (did_nothing && verdict.kind == in_doubt) verdict.kind = refused;
  const bool broke = is_in(server_errors(), answer.status) || answer.status == 408 || answer.status == 499;
  verdict.may_have_acted = !did_nothing && (inside || broke || verdict.kind == in_doubt);
  verdict.signals_outage = verdict.kind != lasting && !did_nothing && is_in(server_errors(), meaning.status) &&
                           meaning.status != 529 && !(meaning.status == 503 && verdict.hint);
  return verdict;
}

Verdict judge(Cause cause, bool sent, const std::optional<Hold>& hold) {
  if (hold)
    return {.kind = kind_of(cause, sent), .hint = hold->remaining, .spread = hold->spread, .diverted = hold->diverts};
  const bool timed_out = status_of(cause) == 504 || cause == Cause::connect_timeout;
  return {.kind = kind_of(cause, sent),
          .timed_out = timed_out,
          .falls_back = cause == Cause::no_credential || cause == Cause::proxy_refused,
          .may_have_acted = sent,
          .signals_outage = cause != Cause::certificate && cause != Cause::proxy_refused};
}

}  // namespace backstop
