#include "proxy/pipeline/attempt/auth/authorize.hpp"

#include <fmt/format.h>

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

}  // namespace

Authorizer::Authorizer(const Target& target, SharedState& shared)
    : target_(target),
      secrets_(shared.secrets),
      vendor_(vendor_at(target.endpoint.host)),
      cache_(target.auth.has_source() ? shared.credentials.cache_of(target.auth) : nullptr),
      signer_(target) {}

Task<CredentialCache::Found> Authorizer::obtain(Call& call, const Credential* refused) const {
  // A client must hear why, and not time out.
  const ClientTimer& timer = call.caller.timer();
  auto getting = cache_->get(std::min(call.deadline(), now() + timer.timeout.value_or(1h) / 2), refused);
  if (getting.start()) co_return getting.result();
  const Call::Waiting waiting(call, WaitReason::credential);
  co_return co_await getting;
}

Task<std::optional<Failure>> Authorizer::authorize(Request& request, const Credential* credential) {
  Headers& headers = request.headers;
  if (credential != nullptr && !credential->quota_project.empty())
    headers.set("x-goog-user-project", credential->quota_project);
  for (const HeaderSetting& header : target_.request_headers)
    headers.set(header.name, header.pattern.empty() ? header.value : secrets_.value_of(header, target_));

  if (credential != nullptr && target_.auth.type != AuthType::aws) {
    headers.set("Authorization", "Bearer " + credential->token);
  } else if (credential != nullptr) {
    if (!signer_.knows_region())
      co_return Failure{Cause::no_credential, false,
                        "nothing says which region to sign for: set the route's region, or AWS_REGION"};
    const auto body = request.body ? request.body : Payload::of({});
    const std::string digest = co_await body->digest();
    signer_.sign(request, *credential, digest, Loop::current().wall_now());
  }
  co_return vendor_.empty() ? std::nullopt : check_keys(request, vendor_, target_.endpoint.host);
}

}  // namespace backstop
