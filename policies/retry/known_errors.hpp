#pragma once

#include "policies/reasons.hpp"
#include "policies/retry/vendor_error.hpp"

namespace backstop {

struct Meaning {
  Fault fault = Fault::none;
  int status = 0;  // that `retry.statuses` is applied to
  bool by_status_alone = false;
};

/// What a vendor's error means. `status` is the answer's own, which is 200 for an error inside a stream or a body.
Meaning meaning_of(const VendorError& error, int status);

/// What a status means on any API.
Meaning meaning_of(int status);

}  // namespace backstop
