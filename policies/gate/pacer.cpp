#include "policies/gate/pacer.hpp"

#include <algorithm>
#include <utility>

namespace backstop {
namespace {

using Care = ShadowBucket::Care;
constexpr Care careless = ShadowBucket::careless;

/// A call that has waited longer leaves less of the reserve, so that sidecars which never meet still take turns.
Care care_of(const Applicant& applicant, TimePoint now) {
  const double waited =
      to_seconds(now - applicant.arrival) / std::max(1.0, to_seconds(applicant.latest - applicant.arrival));
  return 1 - 0.5 * std::min(1.0, waited);
}

}  // namespace

TimePoint Pacer::turn_of(Applicant& applicant, TimePoint now) {
  const PacingPolicy& policy = applicant.policy->pacing;
  if (policy.requests_per_minute) stated_requests_.set_limit(*policy.requests_per_minute, now);
  if (policy.tokens_per_minute) stated_tokens_.set_limit(*policy.tokens_per_minute, now);

  // Without this, a quiet user of an account would wait for minutes beside somebody's batch.
  const bool is_alone = applicant.is_first && line_.size() == line_.count(&applicant) && in_flight_ == 0;
  Cost cost = estimate_.cost_of(applicant.prompt);
  if (is_alone) cost[input_tokens] = 0;  // an agent's long prompt is mostly cached, which only its answer will show

  const bool is_behind = !line_.empty() && UrgentFirst()(first_in_line(), &applicant);
  const TimePoint turn =
      is_behind ? never : room_at(cost, is_alone || applicant.is_urgent ? careless : care_of(applicant, now), now);
  if (turn > now && line_.insert(&applicant).second) bytes_in_line_ += applicant.prompt.text_bytes;
  return turn;
}

Duration Pacer::least_wait(const Applicant& applicant, TimePoint now) const {
  Cost ahead{};
  if (line_.size() > 1 && *line_.rbegin() == &applicant) {
    const auto others = static_cast<double>(line_.size() - 1);
    ahead = estimate_.least_cost_of((bytes_in_line_ - applicant.prompt.text_bytes) / others);
    for (double& amount : ahead) amount *= others / static_cast<double>(applicant.lines);
  }
  return room_at(estimate_.least_cost_of(applicant.prompt.text_bytes), careless, now, ahead) - now;
}

bool Pacer::has_room(const Applicant& applicant, TimePoint now) const {
  return room_at(estimate_.least_cost_of(applicant.prompt.text_bytes), careless, now) <= now;
}

bool Pacer::has_stated_room(const Applicant& applicant, TimePoint now) const {
  const Cost cost = estimate_.least_cost_of(applicant.prompt.text_bytes);
  return stated_requests_.room_at(cost[requests_sent], careless, now) <= now &&
         stated_tokens_.room_at(cost[all_tokens], careless, now) <= now;
}

bool Pacer::knows_a_limit(TimePoint now) const {
  const auto is_known = [now](const ShadowBucket& bucket) { return bucket.is_known(now); };
  return std::ranges::any_of(learnt_, is_known) || is_known(stated_requests_) || is_known(stated_tokens_);
}

std::vector<Pacer::Allowance> Pacer::allowances(TimePoint now) const {
  std::vector<Allowance> known;
  const auto add = [&](const ShadowBucket& bucket, Metered metered) {
    if (bucket.is_known(now)) known.push_back({metered, bucket.level(now), bucket.capacity()});
  };
  for (const Metered metered : {requests_sent, all_tokens, input_tokens, output_tokens})
    add(learnt_.at(metered), metered);
  add(stated_requests_, requests_sent);
  add(stated_tokens_, all_tokens);
  return known;
}

TimePoint Pacer::room_at(const Cost& cost, Care care, TimePoint now, const Cost& ahead) const {
  TimePoint latest = now;
  const auto heed = [&](const ShadowBucket& bucket, std::size_t metered) {
    latest = std::max(latest, bucket.room_at(cost.at(metered), care, now, ahead.at(metered)));
  };
  for (std::size_t metered = 0; metered < learnt_.size(); ++metered) heed(learnt_.at(metered), metered);
  heed(stated_requests_, requests_sent);
  heed(stated_tokens_, all_tokens);
  return latest;
}

void Pacer::leave(Applicant& applicant) {
  if (line_.erase(&applicant) > 0) bytes_in_line_ -= applicant.prompt.text_bytes;
}

Pacer::Receipt Pacer::charge(const Applicant& applicant, TimePoint now) {
  const Cost cost = estimate_.cost_of(applicant.prompt);
  for (std::size_t metered = 0; metered < learnt_.size(); ++metered) {
    learnt_.at(metered).charge(cost.at(metered), now);
    spent_.at(metered) += cost.at(metered);
  }
  stated_requests_.charge(cost[requests_sent], now);
  stated_tokens_.charge(cost[all_tokens], now);
  const double unused_output = applicant.prompt.most_output.value_or(cost[output_tokens]) - cost[output_tokens];
  for (const Metered metered : {all_tokens, output_tokens}) leeway_.at(metered) += unused_output;
  ++in_flight_;
  return {applicant.prompt.text_bytes, cost, spent_, leeway_};
}

void Pacer::note_limits(const Receipt& receipt, TimePoint sent, const RateLimits& limits, TimePoint now) {
  // Answers come out of order, and a slow one's headers are old news.
  const double place = receipt.spent[requests_sent];
  if (place <= newest_read_) return;
  for (std::size_t metered = 0; metered < limits.size(); ++metered) {
    if (const auto& reading = limits.at(metered)) {
      learnt_.at(metered).read(*reading, {sent, place, receipt.spent.at(metered), receipt.leeway.at(metered)},
                               {now, spent_[requests_sent], spent_.at(metered)});
      newest_read_ = place;
    }
  }
}

void Pacer::refund(const Receipt& receipt, TimePoint now) {
  stated_tokens_.correct(-receipt.cost[all_tokens], now);
  if (receipt.spent[requests_sent] <= newest_read_) return;  // a later reading has left it out already
  for (const Metered metered : {all_tokens, input_tokens, output_tokens})
    learnt_.at(metered).correct(-receipt.cost.at(metered), now);
}

/// One refusal may be a fluke, but two in a row show that somebody else has used a stated limit up.
void Pacer::note_answer(bool refused, TimePoint now) {
  if (!std::exchange(last_was_refused_, refused) || !refused) return;
  stated_requests_.empty(now);
  stated_tokens_.empty(now);
}

void Pacer::note_usage(const Receipt& receipt, const Usage& usage, TimePoint now) {
  estimate_.learn(receipt.text_bytes, usage);
  stated_tokens_.correct(static_cast<double>(usage.input + usage.output) - receipt.cost[all_tokens], now);
}

}  // namespace backstop
