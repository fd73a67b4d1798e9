#include "proxy/pipeline/attempt/gate/gate_visit.hpp"

#include <algorithm>

#include "policies/dialects/dialect.hpp"

namespace backstop {
namespace {

Failure failure_for(const Gate::TurnAway& refusal) {
  if (refusal.cause == Cause::out)
    return {refusal.cause, false, "this target's quota is spent, or its key is refused", refusal.hold};
  const bool is_limit = refusal.cause == Cause::cooling_down || refusal.cause == Cause::rate_limited;
  return {refusal.cause, false,
          is_limit ? "this credential and model are rate limited for longer than the call can wait"
                   : "the circuit is open: nearly all recent calls to this upstream and model failed",
          refusal.hold};
}

}  // namespace

bool parks_retries(const Call& call) {
  const Policy& policy = call.policy();
  // One broken path of a generic API looks like an outage.
  return policy.breaker.mode == BreakerMode::automatic && patience_of(policy) > 0s &&
         (policy.patience || &call.dialect() != &generic_dialect());
}

Applicant applicant_for(Call& call, const AttemptPlan& plan, const Target& target, const Policy& policy) {
  const Duration patience = patience_of(policy);
  Applicant applicant{.policy = &policy,
                      .call = call.lineage(),
                      .arrival = call.arrival,
                      .latest = call.latest_start(patience),
                      .end_of_backoff = plan.end_of_backoff,
                      .attempts_left = plan.spare_attempts + 1,
                      .elsewhere = plan.elsewhere,
                      .lines = 1 + plan.equals.size(),
                      .draw = Loop::current().draw(),
                      .is_first = call.attempts_in_all_sends() == 0,
                      .is_urgent = call.admission.priority == Priority::high,
                      .has_spare_key = target.role != Target::Role::primary && !target.gets_callers_credentials(),
                      .may_park = plan.failed_there && parks_retries(call),
                      .was_refused = plan.was_refused,
                      .has_cooled_down = call.history.has_waited_for_429,
                      .is_out_of_patience = patience > 0s && call.earlier.held >= patience};
  if (target.role == Target::Role::primary && std::ranges::count(policy.failover.when, Fault::quota) == 0)
    applicant.elsewhere.if_out = false;
  if (const auto& body = call.request.body; body && call.operation().is_billed()) {
    body->inspect([&](std::string_view bytes) { applicant.prompt = size_of_prompt(bytes); });
    if (plan.body)
      applicant.prompt.text_bytes += static_cast<double>(plan.body->size()) - static_cast<double>(body->size());
  }
  return applicant;
}

GateVisit::~GateVisit() {
  gate_->change(&applicant_, [this](Gate& gate, TimePoint time) { gate.leave(applicant_, pass_, time); });
}

Task<std::optional<Failure>> GateVisit::pass(WaitNote& note) {
  Gate::Ruling ruling = gate_->ask(applicant_);
  for (; std::holds_alternative<Gate::Wait>(ruling); ruling = gate_->ask(applicant_)) {
    const Gate::Wait wait = std::get<Gate::Wait>(ruling);
    note.wait_for(wait.reason);
    auto woken = applicant_.wakeup->wait();
    co_await done_by(woken, wait.until);
  }
  if (const auto* refusal = std::get_if<Gate::TurnAway>(&ruling)) co_return failure_for(*refusal);
  pass_ = std::get<Gate::Pass>(ruling);
  co_return std::nullopt;
}

std::optional<Failure> GateVisit::enter() {
  const auto refusal =
      gate_->change(&applicant_, [this](Gate& gate, TimePoint time) { return gate.enter(applicant_, *pass_, time); });
  return refusal ? std::optional{failure_for(*refusal)} : std::nullopt;
}

std::optional<Duration> GateVisit::report(const Outcome& outcome) {
  RateLimits limits;
  if (const auto* response = std::get_if<Response>(&outcome)) {
    limits = read_rate_limits([response](std::string_view name) { return response->headers.get(name); });
  }
  const Verdict verdict = verdict_of(outcome);
  return gate_->change(
      &applicant_, [&](Gate& gate, TimePoint time) { return gate.report(applicant_, *pass_, verdict, limits, time); });
}

void GateVisit::report_silence() {
  gate_->change(&applicant_, [this](Gate& gate, TimePoint time) { gate.report_silence(applicant_, *pass_, time); });
}

void GateVisit::report_whole(const std::optional<Usage>& usage) {
  gate_->change(&applicant_, [&](Gate& gate, TimePoint time) {
    if (usage) gate.report_usage(*pass_, *usage, time);
    gate.report_end(applicant_, true, time);
  });
}

void GateVisit::report_cut() {
  gate_->change(&applicant_, [this](Gate& gate, TimePoint time) { gate.report_end(applicant_, false, time); });
}

}  // namespace backstop
