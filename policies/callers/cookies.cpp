#include "policies/callers/cookies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "policies/callers/credentials.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Of load balancers, CDNs and analytics, by the start of their names.
constexpr auto passing_cookies = std::to_array<std::string_view>(
    {"awsalb",      "awselb", "gclb",         "gcilb",    "arraffinity",   "applicationgatewayaffinity",
     "aslbsa",      "tipmix", "x-ms-routing", "__cf",     "_cf",           "cf_clearance",
     "bigipserver", "ts01",   "nsc_",         "serverid", "ingresscookie", "incap_ses",
     "visid_incap", "nlbi_",  "ak_bmsc",      "bm_s",     "_abck",         "heroku-session-affinity",
     "_ga",         "_gid",   "_dd_s"});

bool seems_passing(std::string_view name) {
  return std::ranges::any_of(passing_cookies, [&](std::string_view start) { return istarts_with(name, start); }) ||
         mentions(name, {"affinity", "sticky", "csrf", "xsrf", "nonce"}) ||
         lists_token("lb,route,routeid,srv,srv_id,srvname", name);
}

bool is_passing_cookie(std::string_view name) {
  const std::string lowered = to_lower(name);
  if (lowered.starts_with("_hj") || lowered.ends_with("lb")) return true;
  // _gateway_session only begins as an analytics cookie does.
  return seems_passing(name) && !lowered.ends_with("_session");
}

bool is_session_cookie(std::string_view name) {
  return may_hold_secret(name) || to_lower(name).ends_with("sid") ||
         mentions(name, {"sess", "jwt", "user", "login", "logged", "identity", "account", "tenant"});
}

}  // namespace

std::string lasting_cookies(std::string_view cookies, Cookies wanted) {
  auto kept = split(cookies, ';');
  std::erase_if(kept, [wanted](std::string_view cookie) {
    const auto name = before(cookie, '=');
    return is_passing_cookie(name) || (wanted == Cookies::of_sessions && !is_session_cookie(name));
  });
  std::ranges::sort(kept);
  return fmt::to_string(fmt::join(kept, "; "));
}

std::string format_2_cookies(std::string_view cookies, Cookies wanted) {
  auto kept = split(cookies, ';');
  std::erase_if(kept, [wanted](std::string_view cookie) {
    const auto name = before(cookie, '=');
    const bool is_sessions = may_hold_secret(name) ||
                             mentions(name, {"sess", "sid", "jwt", "user", "login", "identity", "account", "tenant"});
    return seems_passing(name) || (wanted == Cookies::of_sessions && !is_sessions);
  });
  return fmt::to_string(fmt::join(kept, "; "));
}

}  // namespace backstop
