#include "proxy/pipeline/attempt/authorize.hpp"

#include <fmt/core.h>

#include "policies/callers/credentials.hpp"
#include "policies/callers/vendor_keys.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Refuses a request that would show a vendor's own API a key that is plainly another vendor's.
std::optional<Failure> check_keys(const Request& outbound, std::string_view vendor, std::string_view host) {
  const Headers& headers = outbound.headers;
  const std::string in_query = query_credentials(outbound.target);
  // Azure's keys have no mark, but only its clients put one in api-key alone.
  const bool is_azures = vendor == "OpenAI" && headers.find("api-key") && !headers.find("authorization");
  std::string_view other = is_azures ? "Azure" : "";
  for (const auto key : {headers.get("authorization"), headers.get("x-api-key"), headers.get("api-key"),
                         headers.get("x-goog-api-key"), after(in_query, '=')}) {
    if (const auto issuer = issuer_of(key); !issuer.empty() && issuer != vendor) other = issuer;
  }
  if (other.empty()) return std::nullopt;
  return Failure{
      Cause::foreign_key, false,
      fmt::format("this call has a key of {}, so it was not sent to {}: give it a route with that vendor's upstream",
                  other, host)};
}

class ByHeaders final : public Authorizer {
 public:
  ByHeaders(const Target& target, const CurrentSecrets& secrets) : target_(target), secrets_(secrets) {}

  Task<std::optional<Failure>> authorize(Request& request) override {
    for (const HeaderSetting& header : target_.request_headers)
      request.headers.set(header.name, header.pattern.empty() ? header.value : secrets_.value_of(header, target_));
    co_return vendor_.empty() ? std::nullopt : check_keys(request, vendor_, target_.endpoint.host);
  }

 private:
  const Target& target_;
  const CurrentSecrets& secrets_;
  std::string_view vendor_ = vendor_at(target_.endpoint.host);
};

}  // namespace

std::unique_ptr<Authorizer> authorizer_for(const Target& target, const CurrentSecrets& secrets) {
  return std::make_unique<ByHeaders>(target, secrets);
}

}  // namespace backstop
