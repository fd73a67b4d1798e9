#pragma once

#include <optional>
#include <string>

#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"

namespace backstop {

// A fallback is another account or vendor. It holds none of the caller's files, batches or stored responses, so it
// would answer a call about them wrongly.

/// Whether a repeatable call to this endpoint is of a kind that another account could answer.
bool any_account_serves(const Dialect& dialect, const Operation& operation, std::string_view method,
                        std::string_view path);

/// Something that an account has stored.
struct StoredObject {
  std::string id;          // its start, or nothing where that tells it from no other
  bool is_output = false;  // of an earlier turn, and no upload
};

/// The first that an inference request refers to.
std::optional<StoredObject> stored_object_in(std::string_view body);

/// The one that a path is about, if it is of a kind that inference makes.
std::optional<StoredObject> stored_object_at(std::string_view path);

}  // namespace backstop
