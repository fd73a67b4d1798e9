#pragma once

#include <string_view>

// What a request header's name says of it. A header that is none of these may change the answer.

namespace backstop {

/// Whether a header or a token's claim says for whom a shared credential acts, as x-tenant-id and org_id do.
bool names_tenant(std::string_view name);

/// Whether it picks a part of the caller's account with a vendor, which means nothing under another key.
bool names_vendor_account(std::string_view name);

/// Whether it is known to differ between two sends of one call, and to have no bearing on the answer.
bool varies_between_sends(std::string_view name);

}  // namespace backstop
