#include "proxy/auth/sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "proxy/auth/program.hpp"
#include "proxy/telemetry/log.hpp"
#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_credential_file = 1 * mib;
constexpr std::size_t longest_credential = 32 * kib;

CredentialSource command_source(const Auth& auth) {
  return {fmt::format("{}\n{}", auth.folder, fmt::join(auth.run, "\n")), [auth](WallTime /*now*/) {
            return Credential{output_of({auth.run, auth.folder})};
          }};
}

CredentialSource source_for(const Auth& auth, const Surroundings& surroundings) {
  if (auth.type == AuthType::aws) return aws_source(auth, surroundings);
  if (auth.type == AuthType::google) return google_source(auth, surroundings);
  return auth.type == AuthType::azure ? azure_source(auth, surroundings) : command_source(auth);
}

/// Whatever a source gives goes into a header.
void check_credential(const Credential& credential, bool needs_keys) {
  const auto is_one_word = [](std::string_view text) {
    return text.size() <= longest_credential && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
  };
  if (needs_keys ? credential.key_id.empty() || credential.secret_key.empty() : credential.token.empty())
    throw std::runtime_error(needs_keys ? "its source responded with no keys" : "its source responded with no token");
  if (!is_one_word(credential.token) || !is_one_word(credential.key_id) || !is_one_word(credential.quota_project))
    throw std::runtime_error("its source responded with more than one word, which cannot be a credential");
}

}  // namespace

std::string Surroundings::variable(const std::string& name, std::string_view otherwise) const {
  const std::string value = environment(name).value_or("");
  return std::string(trim(value).empty() ? otherwise : trim(value));
}

SourceFactory credential_sources(Surroundings surroundings) {
  return [surroundings = std::move(surroundings)](const Auth& auth) {
    CredentialSource source = source_for(auth, surroundings);
    source.fetch = [fetch = std::move(source.fetch), needs_keys = auth.type == AuthType::aws](WallTime now) {
      try {
        Credential credential = fetch(now);
        check_credential(credential, needs_keys);
        return credential;
      } catch (const std::exception& error) {
        log::warn_rarely("auth could not fetch a credential", {{"error", error.what()}});
        throw;
      }
    };
    return source;
  };
}

std::string text_of_file(const std::string& path) {
  return std::string(trim(without_byte_order_mark(read_from_disk(path, largest_credential_file))));
}

std::string text_of_file_if_any(const std::string& path) {
  std::error_code error;
  try {
    return std::filesystem::is_regular_file(path, error) ? text_of_file(path) : "";  // a pipe could block for ever
  } catch (const std::invalid_argument&) {
    return {};
  }
}

}  // namespace backstop
