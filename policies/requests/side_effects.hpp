#pragma once

#include <functional>

#include "policies/dialects/dialect.hpp"
#include "policies/policy.hpp"
#include "text/json_view.hpp"

namespace backstop {

/// What an inference request, in any dialect, can reach. It reads only where tools are declared, since a function's
/// schema or its arguments may hold any word.
class Reach {
 public:
  /// Takes the request, or one more slice of it.
  Reach& read(JsonView request);

  /// Notes a part that we cannot read, which may hold anything.
  void miss_a_part() { acts_ = true; }

  /// Whether it can change something beyond the bill.
  bool can_act() const { return acts_ || (asks_for_container_ && has_earlier_container_); }

 private:
  void read_tools(JsonView tools, int depth = 0);
  void read_container(JsonView container);
  void read_input(JsonView items);

  bool acts_ = false;
  bool asks_for_container_ = false;  // which the vendor takes from earlier in the conversation if it can
  bool has_earlier_container_ = false;
};

inline bool can_act(JsonView request) { return Reach().read(request).can_act(); }

/// Whether a call in doubt may be sent again under its key.
inline bool upstream_honors_keys(const Policy& policy, const Operation& operation) {
  return policy.idempotency.upstream_honors_keys || operation.honors_keys;
}

/// Whether sending a call again can cost only money. `body_can_act` is asked only where that matters.
bool is_repeatable(const Policy& policy, std::string_view method, const Operation& operation,
                   const std::function<bool()>& body_can_act);

}  // namespace backstop
