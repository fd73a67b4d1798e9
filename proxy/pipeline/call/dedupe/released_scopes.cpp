#include "proxy/pipeline/call/dedupe/released_scopes.hpp"

#include <map>

#include "policies/callers/cookies.hpp"
#include "policies/callers/credentials.hpp"
#include "text/strings.hpp"

namespace backstop {

std::string format_1_caller(const Request& request) {
  std::map<std::string, std::string> found;
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    const auto [name, value] = request.headers[i];
    if (identifies_caller(name)) found[to_lower(name)].append(value).append("\n");
  }
  std::string credentials = query_credentials(request.target);
  for (const auto& [name, value] : found) credentials.append("\n").append(name).append(":").append(value);
  return credentials.empty() ? std::string(request.headers.get("cookie")) : credentials;
}

std::string format_2_caller(const Request& request, const Target& target) {
  const Cookies cookies = target.adds_credentials() ? Cookies::of_sessions : Cookies::all;
  Request lasting{.target = request.target};
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    const auto [name, value] = request.headers[i];
    const std::string kept =
        iequals(name, "cookie") ? format_2_cookies(value, cookies) : lasting_credential(name, value);
    if (!kept.empty()) lasting.headers.add(name, kept);
  }
  return format_1_caller(lasting);
}

}  // namespace backstop
