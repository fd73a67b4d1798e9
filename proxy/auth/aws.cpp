// AWS's keys, from where its SDKs look for them.

#include <fmt/format.h>

#include <ctime>

#include "policies/callers/access.hpp"
#include "policies/callers/jwt.hpp"
#include "policies/targets/regions.hpp"
#include "proxy/auth/aws_profile.hpp"
#include "proxy/auth/issuer.hpp"
#include "proxy/auth/program.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// As in 2026-01-02T03:04:05.678Z, or with an offset such as +00:00.
WallTime time_in(std::string_view text) {
  if (text.empty()) return WallTime::max();
  const std::string whole(text);
  std::tm parts{};
  const char* rest = strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) throw std::runtime_error("its source responded with an Expiration that is no time");
  if (parts.tm_year > 300) return WallTime::max();  // past the year 2200, where our clock ends
  std::string_view offset = rest;
  offset.remove_prefix(std::min(offset.size(), offset.find_first_of("+-")));
  const int hours = parse_number<int>(before(offset.substr(offset.empty() ? 0 : 1), ':')).value_or(0) % 24;
  const auto ahead = std::chrono::minutes(hours * 60 + parse_number<int>(after(offset, ':')).value_or(0) % 60);
  return WallTime{std::chrono::seconds{std::max<std::time_t>(0, timegm(&parts))}} -
         (offset.starts_with('-') ? -ahead : ahead);
}

Credential keys_in_json(std::string_view answer) {
  const JsonView keys(answer);
  return {.token = keys[keys["Token"].is_set() ? "Token" : "SessionToken"].decoded(),
          .key_id = keys["AccessKeyId"].decoded(),
          .secret_key = keys["SecretAccessKey"].decoded(),
          .expires = time_in(keys["Expiration"].decoded())};
}

CredentialSource fixed_keys(const Credential& keys) {
  return {keys.key_id, [keys](WallTime /*now*/) { return keys; }};
}

CredentialSource no_source(std::string why) {
  return {"", [why = std::move(why)](WallTime /*now*/) -> Credential { throw std::runtime_error(why); }};
}

CredentialSource through_cli(const std::string& name, const AwsProfile& profile, bool machine_identity) {
  const Program cli{{"aws", "configure", "export-credentials", "--profile", name, "--format", "process"},
                    "",
                    machine_identity ? "" : "AWS_EC2_METADATA_DISABLED=true"};
  return {fmt::format("{} {} {} {} {}", name, profile["role_arn"], profile["sso_account_id"], profile["sso_role_name"],
                      profile["credential_process"]),
          [cli](WallTime /*now*/) { return keys_in_json(output_of(cli)); }};
}

CredentialSource web_identity(const Surroundings& around) {
  const std::string region = around.variable("AWS_REGION", around.variable("AWS_DEFAULT_REGION"));
  const std::string sts = !is_region_name(region) ? "https://sts.amazonaws.com"
                                                  : fmt::format("https://sts.{}.amazonaws.com{}", region,
                                                                region.starts_with("cn-") ? ".cn" : "");
  const std::string url = around.variable("AWS_ENDPOINT_URL_STS", around.variable("AWS_ENDPOINT_URL", sts));
  const std::string role = around.variable("AWS_ROLE_ARN");
  return {role, [around, url, role](WallTime /*now*/) {
            const NamedValues form{{"Action", "AssumeRoleWithWebIdentity"},
                                   {"Version", "2011-06-15"},
                                   {"RoleArn", role},
                                   {"RoleSessionName", around.variable("AWS_ROLE_SESSION_NAME", "backstop")},
                                   {"WebIdentityToken", text_of_file(around.variable("AWS_WEB_IDENTITY_TOKEN_FILE"))}};
            const std::string answer = ask_issuer({.issuer = "AWS STS", .url = url, .form = form}, around);
            return Credential{.token = std::string(xml_element(answer, "SessionToken")),
                              .key_id = std::string(xml_element(answer, "AccessKeyId")),
                              .secret_key = std::string(xml_element(answer, "SecretAccessKey")),
                              .expires = time_in(xml_element(answer, "Expiration"))};
          }};
}

CredentialSource container_endpoint(const std::string& url, const Surroundings& around) {
  const std::string file = around.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const auto host = host_of(before(after(after(url, '/'), '/'), '/'));
  const bool is_aws_agent = lists_token("169.254.170.2,169.254.170.23,fd00:ec2::23", host);
  // Every pod has the same URL, but its token names its service account.
  return {url + subject_of(find_jwt(text_of_file_if_any(file))), [=](WallTime /*now*/) {
            const std::string token =
                file.empty() ? around.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : text_of_file(file);
            return keys_in_json(ask_issuer({.issuer = "the container's credential endpoint",
                                            .url = url,
                                            .headers = {{"Authorization", token}},
                                            .may_be_plain = is_aws_agent},
                                           around));
          }};
}

CredentialSource instance_role(const Surroundings& around) {
  return {
      "machine", [around](WallTime /*now*/) {
        const std::string base =
            without_final_slash(around.variable("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254"));
        const auto ask = [&](std::string_view method, const std::string& path, NamedValues headers) {
          return std::string(
              trim(ask_issuer({"EC2's metadata service", base + path, std::move(headers), {}, method, true}, around)));
        };
        const NamedValues session{{"X-aws-ec2-metadata-token",
                                   ask("PUT", "/latest/api/token", {{"X-aws-ec2-metadata-token-ttl-seconds", "60"}})}};
        const std::string roles = "/latest/meta-data/iam/security-credentials/";
        return keys_in_json(
            ask("GET", roles + percent_encode(before(ask("GET", roles, session), '\n'), "+=,@"), session));
      }};
}

CredentialSource first_aws_source(const Auth& auth, const Surroundings& around) {
  const auto is_set = [&](const char* name) { return !around.variable(name).empty(); };
  if (auth.profile.empty() && is_set("AWS_ACCESS_KEY_ID")) {
    if (!is_set("AWS_SECRET_ACCESS_KEY")) return no_source("AWS_ACCESS_KEY_ID is set, but not AWS_SECRET_ACCESS_KEY");
    return fixed_keys({around.variable("AWS_SESSION_TOKEN"), around.variable("AWS_ACCESS_KEY_ID"),
                       around.variable("AWS_SECRET_ACCESS_KEY")});
  }

  const std::string name = auth.profile.empty()
                               ? around.variable("AWS_PROFILE", around.variable("AWS_DEFAULT_PROFILE", "default"))
                               : auth.profile;
  const AwsProfile profile(name, around);
  if (profile.needs_cli()) return through_cli(name, profile, auth.machine_identity);
  if (!profile["aws_access_key_id"].empty())
    return fixed_keys({profile["aws_session_token"], profile["aws_access_key_id"], profile["aws_secret_access_key"]});
  // Going on would call as somebody else.
  if (!profile.exists && (name != "default" || !auth.profile.empty()))
    return no_source(fmt::format("AWS's files have no profile {}", in_quotes(name)));

  if (is_set("AWS_WEB_IDENTITY_TOKEN_FILE") && is_set("AWS_ROLE_ARN")) return web_identity(around);
  if (is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"))
    return container_endpoint("http://169.254.170.2" + around.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
                              around);
  if (is_set("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
    return container_endpoint(around.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"), around);
  if (auth.machine_identity) return instance_role(around);
  return no_source(fmt::format(
      "tried AWS_ACCESS_KEY_ID, the profile {}, AWS_WEB_IDENTITY_TOKEN_FILE and AWS_CONTAINER_CREDENTIALS_FULL_URI; "
      "for an instance's own role, set machine_identity: true",
      in_quotes(name)));
}

}  // namespace

CredentialSource aws_source(const Auth& auth, const Surroundings& surroundings) {
  // Each fetch looks afresh, since people sign in, and tools rewrite a profile's keys, while we run.
  return {first_aws_source(auth, surroundings).identity,
          [=](WallTime now) { return first_aws_source(auth, surroundings).fetch(now); }};
}

}  // namespace backstop
