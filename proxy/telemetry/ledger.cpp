#include "proxy/telemetry/ledger.hpp"

#include <algorithm>

namespace backstop {

namespace {

/// Callers choose the names. Half of the places are kept for models that have answered, so that a run of misspelt
/// ones cannot take them all.
constexpr std::size_t most_models = 64;

constexpr std::size_t most_others = 128;
constexpr std::size_t most_errors = 8;

/// In a table that drops its least valuable entry when it is full.
template <class Table, class Worth>
auto& entry_in(Table& table, const std::string& name, std::size_t capacity, Worth worth) {
  if (table.size() == capacity && !table.contains(name))
    table.erase(std::ranges::min_element(table, {}, [&](const auto& entry) { return worth(entry.second); }));
  return table[name];
}

void count_attempt(Ledger::Account& account, const Trace& trace, const AttemptRecord& attempt, TimePoint now) {
  ++account.totals.attempts;
  account.recent_attempts.add(now, Ledger::recent);
  account.totals.retries += attempt.role == AttemptRecord::Role::retry ? 1 : 0;
  if (!trace.has_failed(attempt)) return;

  ++account.totals.failed_attempts;
  account.recent_failures.add(now, Ledger::recent);
  std::string error = attempt.state == AttemptRecord::State::failed ? attempt.result()
                      : trace.cut                                   ? "cut"
                                                                    : "hung until its client left";
  if (!attempt.error_code.empty()) error += " " + attempt.error_code;
  const auto count = [now](const SlidingCount& each) { return each.at_most(now, Ledger::recent); };
  entry_in(account.recent_errors, error, most_errors, count).add(now, Ledger::recent);
}

void count_tokens(Totals& totals, const Trace& trace, const AttemptRecord& attempt) {
  if (attempt.usage) totals.tokens += *attempt.usage;
  if (attempt.usage && trace.is_wasted(attempt)) totals.wasted += *attempt.usage;
  totals.estimated_tokens += attempt.estimated_tokens;
  totals.priced_attempts += attempt.cost ? 1 : 0;
  totals.cost += attempt.cost.value_or(0);
}

void count_call(Totals& totals, const Trace& trace) {
  ++totals.calls;
  totals.failures += trace.failed() ? 1 : 0;
  totals.abandoned += trace.was_abandoned() ? 1 : 0;
  totals.replays += trace.sharing == Sharing::none ? 0 : 1;
  if (trace.saved) totals.saved += *trace.saved;
  for (const WaitRecord& wait : trace.waits) totals.waited += wait.length;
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

template <class Change>
void Ledger::change(const Trace& trace, const std::string& model, bool has_answered, TimePoint now, Change apply) {
  Models& models = routes_[trace.route];
  if (const auto known = models.find(model); known != models.end()) return apply(known->second);
  Models& rest = others_[trace.route];
  if (models.size() < (has_answered ? most_models : most_models / 2)) {
    // Its totals so far stay with the others', or theirs would fall.
    if (auto earlier = rest.extract(model)) (models[model] = std::move(earlier.mapped())).totals = {};
    return apply(models[model]);
  }
  apply(models[others]);
  Account& own = entry_in(rest, model, most_others, [](const Account& each) { return each.last_used; });
  own.last_used = now;
  apply(own);
}

void Ledger::record_failure(const Trace& trace, const AttemptRecord& attempt, TimePoint now) {
  change(trace, trace.model_of(attempt), false, now,
         [&](Account& account) { count_attempt(account, trace, attempt, now); });
}

void Ledger::record(const Trace& trace, TimePoint now) {
  const bool was_answered = trace.status < 400;
  for (const AttemptRecord& attempt : trace.attempts) {
    change(trace, trace.model_of(attempt), was_answered, now, [&](Account& account) {
      if (attempt.state != AttemptRecord::State::failed) count_attempt(account, trace, attempt, now);
      count_tokens(account.totals, trace, attempt);
    });
  }
  change(trace, trace.model, was_answered, now, [&](Account& account) { count_call(account.totals, trace); });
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
