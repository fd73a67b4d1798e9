// Google's application default credentials.

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <memory>

#include "proxy/auth/issuer.hpp"
#include "text/base64.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::string_view googles_token_url = "https://oauth2.googleapis.com/token";

std::string as_jwt_part(std::string_view bytes) {
  std::string text(before(to_base64(bytes), '='));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string rs256(const std::string& key_pem, std::string_view text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> reader(
      BIO_new_mem_buf(key_pem.data(), static_cast<int>(key_pem.size())), BIO_free);
  std::string no_passphrase;  // or OpenSSL would ask the terminal for one
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reader.get(), nullptr, nullptr, no_passphrase.data()), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::size_t size = key ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, '\0');
  const bool is_signed = key && context &&
                         EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
                         EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                        reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  if (!is_signed) throw std::runtime_error("the service account's private_key is no RSA key in PEM");
  return signature.substr(0, size);
}

NamedValues grant_for_service_account(JsonView account, std::string_view token_url, WallTime now) {
  const auto seconds = now.time_since_epoch() / 1s;
  const std::string head =
      fmt::format(R"({{"alg":"RS256","typ":"JWT","kid":{}}})", json_quote(account["private_key_id"].decoded()));
  const std::string claims =
      fmt::format(R"({{"iss":{},"scope":"https://www.googleapis.com/auth/cloud-platform","aud":{},"iat":{},"exp":{}}})",
                  json_quote(account["client_email"].decoded()), json_quote(token_url), seconds, seconds + 3600);
  const std::string said = as_jwt_part(head) + "." + as_jwt_part(claims);
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
          {"assertion", said + "." + as_jwt_part(rs256(account["private_key"].decoded(), said))}};
}

NamedValues grant_for_user(JsonView login) {
  NamedValues form{{"grant_type", "refresh_token"}};
  for (const auto* name : {"client_id", "client_secret", "refresh_token"})
    form.emplace_back(name, login[name].decoded());
  return form;
}

Credential token_for_file(const std::string& path, const Surroundings& around, WallTime now) {
  const std::string text = text_of_file(path);
  const JsonView file(text);
  const auto type = file["type"].text();
  if (type != "service_account" && type != "authorized_user") {
    throw std::runtime_error(
        fmt::format("{} holds neither a service account nor a user's login: for another kind, use "
                    "auth: {{type: command, run: [gcloud, auth, application-default, print-access-token]}}",
                    printable(path)));
  }
  const std::string url = file["token_uri"].is_set() ? file["token_uri"].decoded() : std::string(googles_token_url);
  const NamedValues form = type == "service_account" ? grant_for_service_account(file, url, now) : grant_for_user(file);
  Credential credential =
      bearer_in(ask_issuer({.issuer = "Google's token endpoint", .url = url, .form = form}, around), now);
  credential.quota_project = around.variable("GOOGLE_CLOUD_QUOTA_PROJECT", file["quota_project_id"].decoded());
  return credential;
}

Credential token_for_google_machine(const Surroundings& around, WallTime now) {
  const std::string url = fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                                      around.variable("GCE_METADATA_HOST", "metadata.google.internal"));
  return bearer_in(ask_issuer({.issuer = "Google's metadata service",
                               .url = url,
                               .headers = {{"Metadata-Flavor", "Google"}},
                               .may_be_plain = true},
                              around),
                   now);
}

}  // namespace

CredentialSource google_source(const Auth& auth, const Surroundings& surroundings) {
  const std::string named = surroundings.variable("GOOGLE_APPLICATION_CREDENTIALS");
  const std::string gcloud =
      surroundings.variable("CLOUDSDK_CONFIG", surroundings.variable("HOME") + "/.config/gcloud");
  const std::string path = named.empty() ? gcloud + "/application_default_credentials.json" : named;
  const std::string text = text_of_file_if_any(path);
  const JsonView file(text);
  return {file[file["client_email"].is_set() ? "client_email" : "refresh_token"].decoded(), [=](WallTime now) {
            if (!named.empty() || !text_of_file_if_any(path).empty()) return token_for_file(path, surroundings, now);
            if (auth.machine_identity) return token_for_google_machine(surroundings, now);
            throw std::runtime_error(
                "tried GOOGLE_APPLICATION_CREDENTIALS, and the file of `gcloud auth application-default login`; "
                "for a machine's or a pod's own account, set machine_identity: true");
          }};
}

}  // namespace backstop
