#include "proxy/pipeline/attempt/auth/aws_signer.hpp"

#include <fmt/chrono.h>

#include "policies/vendors/bedrock/signature.hpp"
#include "text/strings.hpp"

namespace backstop {

AwsSigner::AwsSigner(const Target& target) : target_(target) {
  const Place by_host = aws_scope_of(target.endpoint.host);
  region_ = by_host.region.empty() ? target.region : by_host.region;
  service_ = !target.auth.service.empty() ? target.auth.service : by_host.service.empty() ? "bedrock" : by_host.service;
}

void AwsSigner::sign(Request& request, const Credential& credential, std::string_view body_digest, WallTime time) {
  Moment& moment = moment_of(credential, time);
  const std::string body_hash = to_hex(body_digest);
  Headers& headers = request.headers;
  headers.set("X-Amz-Date", moment.stamp);
  headers.set("X-Amz-Content-SHA256", body_hash);
  if (!credential.token.empty()) headers.set("X-Amz-Security-Token", credential.token);

  CanonicalRequest canonical;
  if (!headers.find("host")) canonical.add_header("host", target_.authority);
  for (std::size_t i = 0; i < headers.size(); ++i) canonical.add_header(headers[i].name, headers[i].value);
  const std::string text = canonical.text(request.method, target_.base_path + request.target, service_, body_hash);

  const std::string to_sign =
      joined({"AWS4-HMAC-SHA256\n", moment.stamp, "\n", moment.scope, "\n", to_hex(Sha256().add(text).digest())});
  headers.set("Authorization",
              joined({"AWS4-HMAC-SHA256 Credential=", credential.key_id, "/", moment.scope,
                      ", SignedHeaders=", canonical.signed_names(), ", Signature=", to_hex(moment.key.of(to_sign))}));
}

AwsSigner::Moment& AwsSigner::moment_of(const Credential& credential, WallTime time) {
  const std::time_t second = time.time_since_epoch() / 1s;
  if (latest_ && latest_->second == second && latest_->secret_key == credential.secret_key) return *latest_;
  const std::string stamp = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(second));
  const auto day = before(stamp, 'T');
  HmacSha256 key("AWS4" + credential.secret_key);
  for (const auto part : std::initializer_list<std::string_view>{day, region_, service_, "aws4_request"})
    key = HmacSha256(key.of(part));
  return latest_.emplace(Moment{second, credential.secret_key, stamp,
                                fmt::format("{}/{}/{}/aws4_request", day, region_, service_), std::move(key)});
}

}  // namespace backstop
