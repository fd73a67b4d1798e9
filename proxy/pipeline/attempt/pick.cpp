#include "proxy/pipeline/attempt/pick.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "policies/targets/fallback.hpp"

namespace backstop {

namespace {

bool lacks_needed_price(const Target& target, Call& call) {
  return call.admission.rule->bounds_cost() && call.operation().is_billed() &&
         price_of(call.route().prices, call.model_at(target)) == nullptr;
}

}  // namespace

std::string why_passed_over(const Target& target, Call& call) {
  const std::string why = why_unfit(target, call);
  return why.empty() && lacks_needed_price(target, call) ? "has no price for its model" : why;
}

std::string why_unfit(const Target& target, Call& call) {
  std::string why = why_passed_over(target, call.errand());
  const bool is_chat_at_anthropic =
      target.dialect == &anthropic_dialect() &&
      carriage_to(target, call.dialect(), call.request.path()) == Carriage::to_chat_endpoint;
  if (!why.empty() || !is_chat_at_anthropic) return why;
  for (const auto field : call.facts.fields_ignored_by_anthropic()) {
    if (!matches_any_glob(target.drop_fields, field)) return fmt::format("would ignore some of '{}' in silence", field);
  }
  return {};
}

bool may_change_account(Call& call) {
  const Request& request = call.request;
  const bool is_any_accounts =
      request.wants_websocket || any_account_serves(call.dialect(), call.operation(), request.method, request.path());
  return is_any_accounts && call.repeatable() && !call.facts.stored_object();
}

std::vector<std::size_t> lineup_of(Call& call) {
  std::vector<std::size_t> lineup = call.course.members;
  for (const std::size_t index : call.admission.rule->targets) {
    const Target& target = call.target(index);
    if (target.is_member()) continue;
    if (target.is_fallback() ? may_change_account(call) && why_passed_over(target, call).empty()
                             : !lacks_needed_price(target, call))
      lineup.push_back(index);
  }
  return lineup;
}

AttemptPlan first_plan(Call& call) {
  const std::vector<std::size_t>& targets = call.admission.rule->targets;
  const std::vector<std::size_t>& members = call.course.members;
  // Whether the call may really move is worked out only if a gate asks it to.
  const bool has_others = targets.size() > 1;
  AttemptPlan plan{{.target = members.empty() ? targets.front() : members.front(),
                    .elsewhere = {call.target(targets.back()).is_fallback(), has_others, has_others}}};
  if (members.empty() && (call.primary().is_member() || lacks_needed_price(call.primary(), call)))
    plan.target = lineup_of(call).front();

  // A resend leaves the target that hung for the send before it.
  if (call.earlier.hung_target && call.course.bond != Bond::seeking) {
    const std::vector<std::size_t> lineup = lineup_of(call);
    const auto hung = std::ranges::find(lineup, *call.earlier.hung_target);
    if (hung != lineup.end() && hung + 1 != lineup.end()) {
      plan.target = *(hung + 1);
      plan.moved = Move::silence;
    }
  }
  if (call.course.bond != Bond::none || !call.target(plan.target).is_member()) return plan;
  std::ranges::copy_if(members, std::back_inserter(plan.equals),
                       [&](std::size_t member) { return member != plan.target && member != call.earlier.hung_target; });
  return plan;
}

Picker picker_for(Call& call, const AttemptPlan& plan) {
  std::vector<Picker::Standing> targets;
  // A paused turn lives in the account where it began.
  for (const std::size_t index : plan.body ? std::vector{plan.target} : lineup_of(call))
    targets.push_back({index, call.target(index).role});
  return {call.policy(), std::move(targets), call.course.bond};
}

}  // namespace backstop
