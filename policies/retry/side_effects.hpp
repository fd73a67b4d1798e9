#pragma once

#include "policies/dialects/dialect.hpp"
#include "policies/policy.hpp"
#include "policies/text/json_view.hpp"

namespace backstop {

/// Whether an inference request, in any dialect, can change something beyond the bill.
bool can_act(JsonView request);

/// Whether sending a call again can cost only money.
bool is_repeatable(const Policy& policy, std::string_view method, const Operation& operation, std::string_view body);

}  // namespace backstop
