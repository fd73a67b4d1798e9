// Keeps calls away from an upstream and model that are down.
#include "proxy/pipeline/chain.hpp"

namespace backstop {
namespace {

using Entry = Breaker::Entry;
using Result = Breaker::Result;

Result result_of(const Outcome& outcome, const Call& call) {
  // One caller's short deadline says nothing about the vendor.
  const auto* failure = std::get_if<Failure>(&outcome);
  if (failure != nullptr && failure->cause == Cause::deadline && call.timeouts().total_from_caller)
    return Result::cancelled;
  return verdict_of(outcome).signals_outage ? Result::failed : Result::healthy;
}

Failure held_back(const Breakers::Admission& admission) {
  const bool probing = admission.entry == Entry::wait_for_this_probe;
  return {probing ? Cause::circuit_probing : Cause::circuit_open, false,
          "the circuit is open: nearly all recent calls to this upstream and model failed", admission.hold};
}

class BreakerLayer final : public Sender {
 public:
  BreakerLayer(SenderPtr next, Breakers& breakers, const Route& route) : next_(std::move(next)), breakers_(breakers) {
    for (const Upstream& upstream : route.upstreams) ids_.push_back(breaker_id(upstream));
  }

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    const BreakerPolicy& policy = call.policy().breaker;
    const std::uint64_t upstream = ids_[plan.upstream];
    const std::string& model = call.model_at(call.upstream(plan.upstream));
    const auto admission = breakers_.admit(policy, upstream, model);
    if (admission.hold) co_return held_back(admission);

    auto result = Result::cancelled;
    const OnExit report([&] { breakers_.record(policy, upstream, model, admission.entry, result); });
    Outcome outcome = co_await next_->send(call, plan);
    result = result_of(outcome, call);
    co_return std::move(outcome);
  }

 private:
  SenderPtr next_;
  Breakers& breakers_;
  std::vector<std::uint64_t> ids_;
};

}  // namespace

std::uint64_t breaker_id(const Upstream& upstream) { return std::hash<std::string>()(upstream.url()); }

SenderPtr breaker_layer(SenderPtr next, Breakers& breakers, const Route& route) {
  return std::make_unique<BreakerLayer>(std::move(next), breakers, route);
}

}  // namespace backstop
