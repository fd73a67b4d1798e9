#include "proxy/pipeline/attempt/auth/aws_signer.hpp"

#include <fmt/chrono.h>

#include "policies/vendors/bedrock/signature.hpp"
#include "proxy/core/sha256.hpp"
#include "text/strings.hpp"

namespace backstop {

AwsSigner::AwsSigner(const Target& target) : target_(target) {
  const Place by_host = aws_scope_of(target.endpoint.host);
  region_ = by_host.region.empty() ? target.region : by_host.region;
  service_ = !target.auth.service.empty() ? target.auth.service : by_host.service.empty() ? "bedrock" : by_host.service;
}

void AwsSigner::sign(Request& request, const Credential& credential, std::string_view body_digest, WallTime time) {
  const std::string stamp = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time_t{time.time_since_epoch() / 1s}));
  const std::string body_hash = to_hex(body_digest);
  Headers& headers = request.headers;
  headers.set("X-Amz-Date", stamp);
  headers.set("X-Amz-Content-SHA256", body_hash);
  if (!credential.token.empty()) headers.set("X-Amz-Security-Token", credential.token);

  CanonicalRequest canonical;
  if (!headers.find("host")) canonical.add_header("host", target_.authority);
  for (std::size_t i = 0; i < headers.size(); ++i) canonical.add_header(headers[i].name, headers[i].value);
  const std::string text = canonical.text(request.method, target_.base_path + request.target, service_, body_hash);

  const auto day = before(stamp, 'T');
  const std::string scope = fmt::format("{}/{}/{}/aws4_request", day, region_, service_);
  const std::string to_sign =
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, to_hex(Sha256().add(text).digest()));
  headers.set("Authorization", fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                           credential.key_id, scope, canonical.signed_names(),
                                           to_hex(hmac_sha256(signing_key(credential.secret_key, day), to_sign))));
}

const std::string& AwsSigner::signing_key(const std::string& secret_key, std::string_view day) {
  if (key_made_from_.starts_with(day) && std::string_view(key_made_from_).substr(day.size()) == secret_key) return key_;
  key_made_from_ = std::string(day) + secret_key;
  key_ = "AWS4" + secret_key;
  for (const auto part : std::initializer_list<std::string_view>{day, region_, service_, "aws4_request"})
    key_ = hmac_sha256(key_, part);
  return key_;
}

}  // namespace backstop
