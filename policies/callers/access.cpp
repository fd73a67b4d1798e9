#include "policies/callers/access.hpp"

#include "policies/route.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool matches_any(const std::vector<std::string>& patterns, std::string_view text) {
  const std::string lowered = to_lower(text);
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return matches_glob(to_lower(pattern), lowered); });
}

/// Without the dot that may end a full name.
std::string_view name_in(std::string_view host) {
  const auto name = host_of(host);
  return name.substr(0, name.size() - (name.ends_with('.') ? 1 : 0));
}

}  // namespace

std::string_view host_of(std::string_view authority) {
  return authority.starts_with('[') ? before(authority.substr(1), ']') : before(authority, ':');
}

bool is_foreign_origin(const AccessPolicy& policy, const BrowserHeaders& headers) {
  if (headers.origin.empty()) return headers.fetch_site == "cross-site" || headers.fetch_site == "same-site";
  const auto authority = after(after(headers.origin, '/'), '/');
  const bool own = !authority.empty() && iequals(authority, headers.host);
  return !own && !matches_any(policy.origins, headers.origin);
}

bool is_foreign_host(const AccessPolicy& policy, std::string_view host) {
  const auto name = name_in(host);
  // Nobody can register an address, a name with no dot, or a name under .localhost.
  const bool unclaimable = !contains(name, ".") || is_ip_address(name) || to_lower(name).ends_with(".localhost");
  return !unclaimable && !matches_any(policy.hosts, name);
}

bool is_public_host(const AccessPolicy& policy, std::string_view host) {
  const std::string name = to_lower(name_in(host));
  return is_foreign_host(policy, host) && !name.ends_with(".local") && !name.ends_with(".internal");
}

bool presents_token(const AccessPolicy& policy, std::string_view value) {
  if (istarts_with(value, "bearer ")) value = trim(after(value, ' '));
  if (policy.token.empty() || value.size() != policy.token.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < value.size(); ++i) difference |= static_cast<unsigned char>(value[i] ^ policy.token[i]);
  return difference == 0;
}

}  // namespace backstop
