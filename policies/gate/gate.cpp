#include "policies/gate/gate.hpp"

#include <algorithm>

namespace backstop {
namespace {

/// How often a call is still sent where it would be diverted or refused.
constexpr Duration trial_gap = 5s;
constexpr Duration time_out = 30s;  // between the calls that try an account that is closed
constexpr Duration guessed_hint = 1s;
/// Of the pause for a hint that a call sits out, though it has somewhere else to go.
constexpr Duration longest_jitter = 250ms;
/// The SDKs take a longer Retry-After for none at all.
constexpr Duration longest_heeded_hint = 60s;

bool outlasts_patience(const Applicant& applicant, Duration outage) { return outage >= patience_of(*applicant.policy); }

bool is_rate_limit(const Verdict& verdict) {
  return verdict.fault == Fault::rate_limit && verdict.kind != Verdict::Kind::lasting;
}

Health health_of(const Verdict& verdict) {
  if (!verdict.failed()) return Health::good;
  if (verdict.signals_outage) return Health::broken;
  return verdict.kind != Verdict::Kind::lasting && (verdict.status == 529 || verdict.status == 503) ? Health::overloaded
                                                                                                    : Health::unknown;
}

}  // namespace

Gate::Ruling Gate::ask(Applicant& applicant, TimePoint now) {
  if (applicant.serial == 0) {
    applicant.serial = ++applicants_;
    if (applicant.is_first) parking_.note_call(now);
  }
  if (applicant.elsewhere.if_out && now < out_until_)
    return TurnAway{Cause::out, {.remaining = *out_until_ - now, .diverts = true}};
  if (diverts(applicant, now)) return TurnAway{Cause::circuit_open, {.remaining = trial_gap, .diverts = true}};
  if (auto ruling = park(applicant, now)) return *ruling;
  if (auto ruling = cool(applicant, now)) return *ruling;
  if (auto ruling = pace(applicant, now)) return *ruling;

  pacer_.leave(applicant);
  last_pass_ = now;
  if (out_until_) out_until_ = now + time_out;
  if (const auto since = outage_.since(now)) {
    // A member is hardly missed, and every replica tries it.
    const Duration gap = applicant.lines > 1 ? std::clamp(now - *since, trial_gap, time_out) : trial_gap;
    next_trial_ = now + gap;
    outage_.expect_silence(now + gap - trial_gap);
  }
  return Pass{pacer_.charge(applicant, now)};
}

bool Gate::diverts(const Applicant& applicant, TimePoint now) const {
  if (!outage_.since(now) || !applicant.elsewhere.if_down || applicant.policy->breaker.mode != BreakerMode::automatic)
    return false;
  // The first new call still tries it, since two bad prompts or a blip look like an outage too.
  return applicant.may_park || (outage_.is_broken() && now < next_trial_);
}

std::optional<Gate::Ruling> Gate::park(Applicant& applicant, TimePoint now) {
  const auto since = outage_.since(now);
  if (!applicant.may_park || applicant.is_past_parking) return std::nullopt;
  const bool is_parked = parking_.holds(applicant);
  if (since && (now >= applicant.latest || (!is_parked && outlasts_patience(applicant, now - *since)))) {
    return TurnAway{Cause::outage, {outage_retry_after}};
  }
  if (since || is_parked || now < applicant.end_of_backoff) {
    // Once the vendor is back, a call goes out of turn rather than fail.
    const TimePoint latest = since ? applicant.latest : std::max(applicant.latest, applicant.end_of_backoff);
    const TimePoint turn = std::min(parking_.turn_of(applicant, since), latest);
    if (turn > now)
      return Wait{turn, since || parking_.is_draining(applicant) ? WaitReason::outage : WaitReason::backoff};
    parking_.release(applicant, now);
  }
  applicant.is_past_parking = true;
  return std::nullopt;
}

std::optional<Gate::Ruling> Gate::cool(Applicant& applicant, TimePoint now) {
  if (!applicant.policy->cooldown ||
      (applicant.cooled_down_at && !cooldown_.has_paused_since(*applicant.cooled_down_at)))
    return std::nullopt;
  if (const TimePoint turn = cooldown_.turn_of(applicant, now); turn > now) {
    pacer_.leave(applicant);
    const Duration hint_left = cooldown_.hint_left(now);
    const bool only_jitter_is_left = applicant.has_cooled_down && hint_left == 0s && turn <= now + longest_jitter;
    if (applicant.elsewhere.if_busy && !only_jitter_is_left)
      return TurnAway{Cause::cooling_down, {.remaining = hint_left, .diverts = true}};
    const bool has_just_come = applicant.in_line_since == now;
    if (hint_left > 0s && now + (has_just_come ? hint_left : 0s) >= applicant.latest)
      return TurnAway{Cause::cooling_down, {hint_left}};
    if (now < applicant.latest) return Wait{std::min(turn, applicant.latest), WaitReason::cooldown};
  }
  cooldown_.release(applicant, now);
  return std::nullopt;
}

std::optional<Gate::Ruling> Gate::pace(Applicant& applicant, TimePoint now) {
  if (!paces(*applicant.policy) || applicant.is_out_of_patience) return std::nullopt;
  const TimePoint turn = pacer_.turn_of(applicant, now);
  if (turn <= now) return std::nullopt;

  const Duration wait = pacer_.least_wait(applicant, now);
  if (applicant.elsewhere.if_busy) return TurnAway{Cause::rate_limited, {.remaining = wait, .diverts = true}};
  const Duration can_wait = applicant.latest - now;
  if (wait < can_wait) return Wait{std::min(turn, applicant.latest), WaitReason::rate_limited};
  if (pacer_.has_room(applicant, now)) return std::nullopt;  // direct, it would get through
  // Headers may be wrong, and only an answer can show that the vendor has lifted a limit.
  if ((!pacer_.last_was_refused() || now >= last_pass_ + trial_gap) && pacer_.has_stated_room(applicant, now))
    return std::nullopt;
  return TurnAway{Cause::rate_limited, {std::min(wait, std::max(longest_heeded_hint, wait - can_wait))}};
}

std::optional<Gate::TurnAway> Gate::enter(const Applicant& applicant, Pass& pass, TimePoint now) {
  if (applicant.cooled_down_at && cooldown_.has_paused_since(*applicant.cooled_down_at))
    return TurnAway{Cause::cooling_down, {}};
  if (const BreakerPolicy& policy = applicant.policy->breaker; policy.mode == BreakerMode::on) {
    Breaker& breaker = breaker_of(applicant);
    pass.entry = breaker.admit(policy, now);
    if (pass.entry == Breaker::Entry::wait_for_next_probe)
      return TurnAway{Cause::circuit_open, breaker.hold(policy, now)};
    if (pass.entry == Breaker::Entry::wait_for_this_probe)
      return TurnAway{Cause::circuit_probing, breaker.hold(policy, now)};
  }
  pass.sent = now;
  pass.number = outage_.note_send(now);
  parking_.note_send(now);
  cooldown_.note_send();
  return std::nullopt;
}

std::optional<Duration> Gate::report(const Applicant& applicant, Pass& pass, const Verdict& verdict,
                                     const RateLimits& limits, TimePoint now) {
  const Policy& policy = *applicant.policy;
  pass.is_reported = true;
  note_health(applicant, pass, health_of(verdict), now);
  if (policy.breaker.mode == BreakerMode::on) {
    breaker_of(applicant).record(policy.breaker, now, pass.entry,
                                 verdict.signals_outage ? Breaker::Result::failed : Breaker::Result::healthy);
  }

  if (!verdict.failed()) out_until_.reset();
  if (verdict.closes_account && (verdict.fault == Fault::quota || applicant.has_spare_key)) out_until_ = now + time_out;

  const bool refused = is_rate_limit(verdict);
  if (verdict.failed()) pacer_.refund(pass.receipt, now);
  pacer_.note_limits(pass.receipt, pass.sent, limits, now);
  pacer_.note_answer(refused, now);
  pass.is_unanswered = refused || health_of(verdict) > Health::good;
  if (pass.is_unanswered && !refused) cooldown_.note_failure(now - pass.sent, now);
  cooldown_.note_answer(applicant, refused, now);
  return refused ? note_refusal(applicant, pass, verdict, now) : std::nullopt;
}

std::optional<Duration> Gate::note_refusal(const Applicant& applicant, const Pass& pass, const Verdict& verdict,
                                           TimePoint now) {
  const Policy& policy = *applicant.policy;
  const bool is_guessed =
      !verdict.hint && paces(policy) && pacer_.has_room(applicant, now) && cooldown_.has_seen_a_limit(now);
  if (!policy.cooldown || (!is_guessed && !verdict.hint) || verdict.hint > policy.retry.hint_cap) return std::nullopt;
  cooldown_.note_refusal(applicant, verdict.hint.value_or(guessed_hint), now - pass.sent, now);
  return verdict.hint;
}

void Gate::note_health(const Applicant& applicant, const Pass& pass, Health health, TimePoint now) {
  const bool was_down = outage_.since(now).has_value();
  outage_.note_result(pass.number, applicant.call, health, now);
  const bool is_down = outage_.since(now).has_value();
  if (is_down && !was_down) parking_.note_outage(now);
  if (was_down && !is_down) parking_.note_recovery(now);
  if (health == Health::good && !is_down) parking_.note_success(pass.number);
  if (health > Health::good) parking_.note_failure(pass.number, applicant.call, pass.sent, now);
}

void Gate::report_end(const Applicant& applicant, bool whole, TimePoint now) {
  outage_.note_end(whole, now);
  const BreakerPolicy& policy = applicant.policy->breaker;
  if (!whole && policy.mode == BreakerMode::on)
    breaker_of(applicant).record(policy, now, Breaker::Entry::pass, Breaker::Result::failed_late);
}

void Gate::leave(Applicant& applicant, const std::optional<Pass>& pass, TimePoint now) {
  parking_.leave(applicant);
  cooldown_.leave(applicant);
  pacer_.leave(applicant);
  if (!pass) return;
  pacer_.note_end();
  if (pass->number == 0) return;
  cooldown_.note_end(!pass->is_unanswered, now - pass->sent, now);
  if (pass->is_reported) return;
  note_health(applicant, *pass, Health::unknown, now);
  if (const BreakerPolicy& policy = applicant.policy->breaker; policy.mode == BreakerMode::on)
    breaker_of(applicant).record(policy, now, pass->entry, Breaker::Result::cancelled);
}

Gate::Outlook Gate::outlook(const Applicant& retry, const Verdict& last, TimePoint now) const {
  if (diverts(retry, now)) return Outlook::held;
  if (const auto since = outage_.since(now); since && retry.may_park) {
    return now >= retry.latest || outlasts_patience(retry, now - *since) ? Outlook::hopeless : Outlook::held;
  }
  if (is_rate_limit(last) && retry.policy->cooldown && cooldown_.is_holding(now) && now < retry.latest)
    return Outlook::held;
  const bool is_paced =
      paces(*retry.policy) && (pacer_.has_line() || (is_rate_limit(last) && !pacer_.has_room(retry, now)));
  return is_paced ? Outlook::paced : Outlook::open;
}

std::array<Applicant*, 5> Gate::next_in_line() const {
  return {parking_.next_probe(), parking_.backlog().oldest(), cooldown_.line().oldest(), cooldown_.next_after_pause(),
          pacer_.first_in_line()};
}

Gate::Load Gate::load(std::uint64_t user, TimePoint now) const {
  const auto in = [user](const auto& line) {
    return static_cast<std::size_t>(std::ranges::count(line, user, &Applicant::user));
  };
  const auto breaker = breakers_.find(user);
  const bool in_outage = outage_.since(now).has_value();
  return {in_outage || (breaker != breakers_.end() && breaker->second.is_open_and_in_use(now)), is_cooling_down(now),
          in(parking_.backlog()) + (in_outage ? in(parking_.waiting()) : 0), in(cooldown_.line()) + in(pacer_.line()),
          out_until_ && now < *out_until_ + time_out};
}

}  // namespace backstop
