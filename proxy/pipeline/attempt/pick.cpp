#include "proxy/pipeline/attempt/pick.hpp"

#include "policies/targets/fallback.hpp"

namespace backstop {
namespace {

bool may_fall_back_to(const Target& fallback, Call& call) {
  const Request& request = call.request;
  const bool is_any_accounts =
      request.wants_websocket || any_account_serves(call.dialect(), call.operation(), request.method, request.path());
  return is_any_accounts && serves_work(fallback, call.dialect(), call.operation(), request.method, request.path()) &&
         call.repeatable() && !call.facts.names_stored_object();
}

}  // namespace

AttemptPlan first_plan(Call& call) {
  const Route& route = call.route();
  // Whether the call may really move is worked out only if a gate asks it to.
  AttemptPlan plan{.elsewhere = {route.has_fallbacks(), route.has_fallbacks()}};
  // A resend leaves the target that hung for the send before it.
  for (std::size_t i = call.earlier.hung_target.value_or(route.targets.size()) + 1; i < route.targets.size(); ++i) {
    if (!may_fall_back_to(route.targets[i], call)) continue;
    plan.target = i;
    break;
  }
  return plan;
}

Picker picker_for(Call& call, const AttemptPlan& plan) {
  const bool stays = plan.body != nullptr;  // a paused turn lives in the account where it began
  std::vector<Picker::Standing> targets;
  for (const Target& each : call.route().targets)
    targets.push_back({.is_fallback = each.is_fallback,
                       .is_ruled_out = stays || (each.is_fallback && !may_fall_back_to(each, call))});
  return {call.policy(), std::move(targets), plan.target};
}

}  // namespace backstop
