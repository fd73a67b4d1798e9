#pragma once

#include <string>

#include "policies/route.hpp"
#include "proxy/core/message.hpp"

// Who a request comes from. What is wrongly put in a caller can run twice, and what is put in its context cannot, so
// whatever we are unsure of goes in the context.

namespace backstop {

struct CallerIdentity {
  /// Its credentials and its tenant, which stay the same between two sends of one call. Hash it before it is kept.
  std::string caller;
  /// A hash of whatever else could change the answer. No answer passes from one context to another.
  std::string context;
};

/// How much of a request's head tells two callers apart.
enum class Scrutiny {
  everything,
  job,             // a job is one user's, so a token that has been refreshed is the same token
  job_generation,  // and a header that we do not know changes no generation of theirs
};

CallerIdentity identify_caller(const Request& request, const Target& target, const IdempotencyPolicy& policy,
                               KeyScope scope, Scrutiny scrutiny = Scrutiny::everything);

/// The account that a request uses at an upstream, which all its tenants share. Hash it before it is kept.
std::string account_of(const Request& request, const Target& target);

/// No other header has a part in that.
bool may_name_account(std::string_view header);

}  // namespace backstop
