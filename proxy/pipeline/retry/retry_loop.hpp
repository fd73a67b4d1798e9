#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/pipeline/attempt/gate/gate_layer.hpp"
#include "proxy/pipeline/retry/shared_budget.hpp"

namespace backstop {

/// Turns a call into attempts. What it returns is committed: no layer below can reach the client.
class RetryLoop final : public Handler {
 public:
  /// `gates` lies somewhere under `next`.
  RetryLoop(SenderPtr next, GateLayer& gates, std::shared_ptr<SharedBudget> budget)
      : next_(std::move(next)), gates_(gates), budget_(std::move(budget)) {}

  Task<Response> handle(Call& call) override;
  /// Begins with `plan`, when `used` attempts of the allowance are gone already.
  Task<Response> run(Call& call, AttemptPlan plan, int used = 0);

 private:
  std::optional<Stop> clear_retry(Call& call, AttemptPlan& plan, const Verdict& last, TryAgain& next);

  SenderPtr next_;
  GateLayer& gates_;
  std::shared_ptr<SharedBudget> budget_;
};

}  // namespace backstop
