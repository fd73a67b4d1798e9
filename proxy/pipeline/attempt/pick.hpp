#pragma once

#include <string>

#include "policies/targets/picker.hpp"
#include "proxy/core/call.hpp"
#include "proxy/core/layer.hpp"

namespace backstop {

/// Why a target cannot take this call, in words that follow its name. Empty if it can.
std::string why_passed_over(const Target& target, Call& call);

/// The same, whatever its price.
std::string why_unfit(const Target& target, Call& call);

/// Whether another account than the first could answer it.
bool may_change_account(Call& call);

/// The targets that it may go to, in order. It may have to read the body.
std::vector<std::size_t> lineup_of(Call& call);

/// Where a call's first attempt goes. Its lineup must not be empty.
AttemptPlan first_plan(Call& call);

/// For the attempts after the one with this plan. Make it only once that has failed.
Picker picker_for(Call& call, const AttemptPlan& plan);

}  // namespace backstop
