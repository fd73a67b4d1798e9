#pragma once

#include "policies/dialects/dialect.hpp"

namespace backstop {

// A fallback is another account or vendor. It holds none of the caller's files, batches or stored responses, so it
// would answer a call about them wrongly.

/// Whether a repeatable call to this endpoint is of a kind that another account could answer.
bool any_account_serves(const Dialect& dialect, const Operation& operation, std::string_view method,
                        std::string_view path);

/// Whether an inference request refers to something that its account has stored.
bool names_stored_object(std::string_view body);

}  // namespace backstop
