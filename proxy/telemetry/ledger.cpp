#include "proxy/telemetry/ledger.hpp"

namespace backstop {

namespace {

/// Callers choose the names. Half of the places are kept for models that have answered, so that a run of misspelt
/// ones cannot take them all.
constexpr std::size_t most_models = 64;

Ledger::Account& account_of(Ledger::Models& models, const std::string& model, bool has_answered) {
  if (const auto known = models.find(model); known != models.end()) return known->second;
  return models[models.size() < (has_answered ? most_models : most_models / 2) ? model : "other"];
}

void count_attempt(Ledger::Account& account, const Trace& trace, const AttemptRecord& attempt, TimePoint now) {
  ++account.totals.attempts;
  account.recent_attempts.add(now, Ledger::recent);
  account.totals.retries += attempt.role == AttemptRecord::Role::retry ? 1 : 0;
  if (!trace.has_failed(attempt)) return;
  ++account.totals.failed_attempts;
  account.recent_failures.add(now, Ledger::recent);
  account.last_failure = attempt.state == AttemptRecord::State::failed ? attempt.result() : "cut";
  if (!attempt.error_code.empty()) account.last_failure += " " + attempt.error_code;
}

}  // namespace

Totals& Totals::operator+=(const Totals& more) {
  calls += more.calls;
  failures += more.failures;
  abandoned += more.abandoned;
  attempts += more.attempts;
  failed_attempts += more.failed_attempts;
  retries += more.retries;
  replays += more.replays;
  waited += more.waited;
  tokens += more.tokens;
  wasted += more.wasted;
  saved += more.saved;
  estimated_tokens += more.estimated_tokens;
  priced_attempts += more.priced_attempts;
  cost += more.cost;
  return *this;
}

void Ledger::record_failure(const Trace& trace, const AttemptRecord& attempt, TimePoint now) {
  count_attempt(account_of(routes_[trace.route], trace.model_of(attempt), false), trace, attempt, now);
}

void Ledger::record(const Trace& trace, TimePoint now) {
  Models& models = routes_[trace.route];
  const bool was_answered = trace.status < 400;
  for (const AttemptRecord& attempt : trace.attempts) {
    Account& account = account_of(models, trace.model_of(attempt), was_answered);
    if (attempt.state != AttemptRecord::State::failed) count_attempt(account, trace, attempt, now);
    if (attempt.usage) account.totals.tokens += *attempt.usage;
    if (attempt.usage && trace.is_wasted(attempt)) account.totals.wasted += *attempt.usage;
    account.totals.estimated_tokens += attempt.estimated_tokens;
    account.totals.priced_attempts += attempt.cost ? 1 : 0;
    account.totals.cost += attempt.cost.value_or(0);
  }
  Totals& totals = account_of(models, trace.model, was_answered).totals;
  ++totals.calls;
  totals.failures += trace.failed() ? 1 : 0;
  totals.abandoned += trace.was_abandoned() ? 1 : 0;
  totals.replays += trace.sharing == Sharing::none ? 0 : 1;
  if (trace.saved) totals.saved += *trace.saved;
  for (const WaitRecord& wait : trace.waits) totals.waited += wait.length;
  if (trace.is_out_of_bounds()) spend_refusal_ = trace.error;
}

Totals Ledger::totals() const {
  Totals sum;
  for (const auto& [route, models] : routes_) {
    for (const auto& [model, account] : models) sum += account.totals;
  }
  return sum;
}

}  // namespace backstop
