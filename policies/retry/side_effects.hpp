#pragma once

#include "policies/text/json_view.hpp"

namespace backstop {

/// Whether an inference request, in any dialect, can change something beyond the bill.
bool can_act(JsonView request);

}  // namespace backstop
