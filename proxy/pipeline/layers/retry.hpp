#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/pipeline/gate/shared_budget.hpp"

namespace backstop {

/// Turns a call into attempts. What it returns is committed: no layer below can reach the client.
class RetryLoop final : public Handler {
 public:
  RetryLoop(SenderPtr next, std::shared_ptr<SharedBudget> budget)
      : next_(std::move(next)), budget_(std::move(budget)) {}

  Task<Response> handle(Call& call) override;
  /// Begins with `plan`, when `used` attempts of the allowance are gone already.
  Task<Response> run(Call& call, AttemptPlan plan, int used = 0);

 private:
  SenderPtr next_;
  std::shared_ptr<SharedBudget> budget_;
};

}  // namespace backstop
