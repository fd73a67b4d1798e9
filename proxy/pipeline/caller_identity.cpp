#include "proxy/pipeline/caller_identity.hpp"

#include <map>

#include "policies/callers/credentials.hpp"
#include "policies/text/strings.hpp"

namespace backstop {
namespace {

Request lasting_part_of(const Request& request, const Upstream& upstream) {
  Request lasting{.target = request.target};
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    const auto [name, value] = request.headers[i];
    const std::string kept =
        iequals(name, "cookie")
            ? lasting_cookies(value, upstream.adds_credentials() ? Cookies::of_sessions : Cookies::all)
            : lasting_credential(name, value);
    if (!kept.empty()) lasting.headers.add(name, kept);
  }
  return lasting;
}

}  // namespace

std::string credentials_of(const Request& request, const std::vector<HeaderSetting>& replacements) {
  std::map<std::string, std::string> found;
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    const auto [name, value] = request.headers[i];
    if (identifies_caller(name)) found[to_lower(name)].append(value).append("\n");
  }
  for (const HeaderSetting& header : replacements) {
    if (header.secret) found[to_lower(header.name)] = header.value + "\n";
  }
  std::string credentials = query_credentials(request.target);
  for (const auto& [name, value] : found) credentials.append("\n").append(name).append(":").append(value);
  // Beside a key, cookies are a CDN's and change between resends. Alone, they are the caller's identity.
  return credentials.empty() ? std::string(request.headers.get("cookie")) : credentials;
}

std::string lasting_credentials_of(const Request& request, const Upstream& upstream) {
  return credentials_of(lasting_part_of(request, upstream));
}

std::string outbound_credentials_of(const Request& request, const Upstream& upstream) {
  return credentials_of(lasting_part_of(request, upstream), upstream.request_headers);
}

}  // namespace backstop
