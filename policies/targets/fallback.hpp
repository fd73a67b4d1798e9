#pragma once

#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"

namespace backstop {

// A fallback is another account or vendor. It holds none of the caller's files, batches or stored responses, so it
// would answer a call about them wrongly.

/// Whether a repeatable call to this endpoint is of a kind that another account could answer.
bool any_account_serves(const Dialect& dialect, const Operation& operation, std::string_view method,
                        std::string_view path);

/// Whether a fallback can answer this kind of call. One with a `model` only generates: another model's vector, score or
/// count would be wrong with no sign of it, and so may be the answer of an endpoint that we do not know.
bool serves_work(const Target& fallback, const Dialect& dialect, const Operation& operation, std::string_view method,
                 std::string_view path);

/// Whether an inference request refers to something that its account has stored.
bool names_stored_object(std::string_view body);

}  // namespace backstop
