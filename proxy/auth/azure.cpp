// Microsoft Entra's tokens for an application.

#include <fmt/format.h>

#include "proxy/auth/issuer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Empty if the variables give no way to prove who we are.
NamedValues proof_of_client(const Surroundings& around) {
  if (around.variable("AZURE_CLIENT_ID").empty() || around.variable("AZURE_TENANT_ID").empty()) return {};
  if (std::string secret = around.variable("AZURE_CLIENT_SECRET"); !secret.empty())
    return {{"client_secret", std::move(secret)}};
  const std::string file = around.variable("AZURE_FEDERATED_TOKEN_FILE");
  if (file.empty()) return {};
  return {{"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
          {"client_assertion", text_of_file(file)}};
}

IssuerRequest request_of_client(NamedValues form, const std::string& scope, const Surroundings& around) {
  form.insert(
      form.end(),
      {{"grant_type", "client_credentials"}, {"client_id", around.variable("AZURE_CLIENT_ID")}, {"scope", scope}});
  const std::string authority =
      without_final_slash(around.variable("AZURE_AUTHORITY_HOST", "login.microsoftonline.com"));
  return {.issuer = "Microsoft Entra",
          .url = fmt::format("{}{}/{}/oauth2/v2.0/token", contains(authority, "://") ? "" : "https://", authority,
                             percent_encode(around.variable("AZURE_TENANT_ID"))),
          .form = std::move(form)};
}

IssuerRequest request_of_machine(const std::string& scope, const Surroundings& around) {
  const std::string query = as_form(
      {{"resource", scope.substr(0, scope.rfind("/.default"))}, {"client_id", around.variable("AZURE_CLIENT_ID")}});
  IssuerRequest request{.issuer = "Azure's metadata service", .may_be_plain = true};
  // App Service and Container Apps have an endpoint of their own.
  if (const std::string secret = around.variable("IDENTITY_HEADER"); !secret.empty()) {
    request.url = fmt::format("{}?api-version=2019-08-01&{}", around.variable("IDENTITY_ENDPOINT"), query);
    request.headers = {{"X-IDENTITY-HEADER", secret}};
  } else {
    const std::string host =
        without_final_slash(around.variable("AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254"));
    request.url = fmt::format("{}/metadata/identity/oauth2/token?api-version=2018-02-01&{}", host, query);
    request.headers = {{"Metadata", "true"}};
  }
  return request;
}

}  // namespace

CredentialSource azure_source(const Auth& auth, const Surroundings& surroundings) {
  return {surroundings.variable("AZURE_TENANT_ID") + " " + surroundings.variable("AZURE_CLIENT_ID"), [=](WallTime now) {
            NamedValues proof = proof_of_client(surroundings);
            if (proof.empty() && !auth.machine_identity) {
              throw std::runtime_error(
                  "tried AZURE_CLIENT_ID and AZURE_TENANT_ID, with AZURE_CLIENT_SECRET or AZURE_FEDERATED_TOKEN_FILE; "
                  "for a managed identity, set machine_identity: true");
            }
            const IssuerRequest request = proof.empty() ? request_of_machine(auth.scope, surroundings)
                                                        : request_of_client(std::move(proof), auth.scope, surroundings);
            return bearer_in(ask_issuer(request, surroundings), now);
          }};
}

}  // namespace backstop
