#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace backstop {

/// Who may call, and above all, use a route that adds a credential of its own.
struct AccessPolicy {
  std::string token;
  bool allow_anonymous = false;
  std::vector<std::string> origins;
  std::vector<std::string> hosts;
  bool is_only_for_this_machine = false;  // a plain listener on loopback, where a public Host means DNS rebinding
};

/// The headers by which a browser gives itself away. An absent one is empty.
struct BrowserHeaders {
  std::string_view host;
  std::string_view origin;
  std::string_view fetch_site;  // Sec-Fetch-Site
};

/// Whether a web page sent the request from an origin that the policy does not list.
bool is_foreign_origin(const AccessPolicy& policy, const BrowserHeaders& headers);

/// Whether the Host is a name that the policy does not list, and that any DNS but this machine's could point at us.
bool is_foreign_host(const AccessPolicy& policy, std::string_view host);

/// The same, less the names of a private network, which no stranger can register.
bool is_public_host(const AccessPolicy& policy, std::string_view host);

/// Whether a header's value is the token, bare or as a bearer token. Takes the same time wherever they differ.
bool presents_token(const AccessPolicy& policy, std::string_view value);

/// The host of HOST, HOST:PORT or [ADDRESS]:PORT.
std::string_view host_of(std::string_view authority);

}  // namespace backstop
