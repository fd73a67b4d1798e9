#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace backstop {

/// Who may use a route that adds a credential of its own.
struct AccessPolicy {
  std::string token;
  bool allow_anonymous = false;
  std::vector<std::string> origins;
  std::vector<std::string> hosts;
};

/// The headers by which a browser gives itself away. An absent one is empty.
struct BrowserHeaders {
  std::string_view host;
  std::string_view origin;
  std::string_view fetch_site;  // Sec-Fetch-Site
};

/// Whether a web page sent the request from an origin that the policy does not list.
bool is_foreign_origin(const AccessPolicy& policy, const BrowserHeaders& headers);

/// Whether the Host is a name that a stranger's DNS could have pointed at us.
bool is_foreign_host(const AccessPolicy& policy, std::string_view host);

/// Whether a header's value is the token, bare or as a bearer token. Takes the same time wherever they differ.
bool presents_token(const AccessPolicy& policy, std::string_view value);

/// The host of HOST, HOST:PORT or [ADDRESS]:PORT.
std::string_view host_of(std::string_view authority);

}  // namespace backstop
