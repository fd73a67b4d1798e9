// Races a second attempt against one that is slow to show content.
#include "proxy/pipeline/chain.hpp"

namespace backstop {
namespace {

/// A success, or an error that no other attempt may follow.
bool is_last_word(const Outcome& outcome) {
  const auto* response = std::get_if<Response>(&outcome);
  return response != nullptr && !response->verdict.is_passing();
}

/// Of two failures, the vendor's own answer says the most, and of two answers, the one that asks for more time.
std::optional<Duration> weight(const Outcome& failure) {
  const auto* response = std::get_if<Response>(&failure);
  return response == nullptr ? std::nullopt : std::optional{response->verdict.hint.value_or(0s)};
}

class Hedge final : public Sender {
 public:
  Hedge(SenderPtr next, std::shared_ptr<SharedBudget> budget) : next_(std::move(next)), budget_(std::move(budget)) {}

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    const int made_before = call.history.attempts;
    auto first = next_->send(call, plan);
    const Duration after = call.policy().hedge.after;
    bool done = co_await done_by(first, std::max(now(), plan.end_of_backoff) + after);
    const bool still_queued = call.history.attempts == made_before;
    // Time at the gate is no slowness of the vendor's.
    if (!done && !still_queued) done = co_await done_by(first, call.history.latest_start + after);
    if (done || still_queued || call.history.shows_content || plan.spare_attempts < 1 || !plan.repeatable ||
        !may_hedge(call))
      co_return co_await first;

    const AttemptPlan hedge{{call.history.silent_target.value_or(plan.target)},
                            AttemptRecord::Role::hedge,
                            plan.body,
                            true,
                            plan.spare_attempts - 1};
    auto second = next_->send(call, hedge);
    second.start();
    // A hedge that has to wait adds load where there is too much, and could leave after a wait hint has come.
    if (call.history.attempts < made_before + 2) {
      second = {};
      budget_->refund();
      co_return co_await first;
    }

    co_await either(first, second);
    auto& slower = first.done() ? second : first;
    Outcome earlier = (first.done() ? first : second).result();
    if (is_last_word(earlier)) co_return std::move(earlier);

    Outcome later = co_await slower;
    co_return std::move(!is_last_word(later) && weight(later) < weight(earlier) ? earlier : later);
  }

 private:
  bool may_hedge(Call& call) {
    return !call.request.wants_websocket && call.repeatable() && budget_->try_spend(call.policy().retry.budget);
  }

  SenderPtr next_;
  std::shared_ptr<SharedBudget> budget_;
};

}  // namespace

SenderPtr hedge_layer(SenderPtr next, std::shared_ptr<SharedBudget> budget) {
  return std::make_unique<Hedge>(std::move(next), std::move(budget));
}

}  // namespace backstop
