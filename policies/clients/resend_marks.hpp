#pragma once

#include <functional>
#include <string>

#include "policies/clients/known_clients.hpp"

namespace backstop {

/// What a request shows of the call that it belongs to.
struct ResendMarks {
  int count = 0;              // of the client's earlier sends, by its own counter
  std::string call_id;        // stays the same over resends, even where the body does not
  bool id_is_unique = false;  // no later call will have it
  int unmarked_resends = 0;   // that this client makes by itself on this endpoint
  bool has_counter = false;   // its resends will be counted

  bool marks_resends() const { return has_counter || id_is_unique; }
  bool can_prove_resends() const { return marks_resends() || unmarked_resends > 0; }

  /// Whether it says that it is an automatic resend of a matching request that had `earlier_count`.
  bool is_marked_resend_of(int earlier_count) const { return count > earlier_count || id_is_unique; }
};

/// `header` gives a request header's value, or nothing.
ResendMarks read_resend_marks(const std::function<std::string_view(std::string_view)>& header,
                              const KnownClient& client, std::string_view path);

}  // namespace backstop
