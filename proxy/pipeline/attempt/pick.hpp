#pragma once

#include "policies/targets/picker.hpp"
#include "proxy/core/layer.hpp"

namespace backstop {

/// Where a call's first attempt goes.
AttemptPlan first_plan(Call& call);

/// For the attempts after the one with this plan. It may have to read the body, so make it only once that has failed.
Picker picker_for(Call& call, const AttemptPlan& plan);

}  // namespace backstop
