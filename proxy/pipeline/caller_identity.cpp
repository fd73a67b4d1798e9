#include "proxy/pipeline/caller_identity.hpp"

#include <algorithm>
#include <map>

#include "policies/callers/cookies.hpp"
#include "policies/callers/credentials.hpp"
#include "policies/callers/header_roles.hpp"
#include "policies/callers/jwt.hpp"
#include "policies/dialects/dialect.hpp"
#include "proxy/core/sha256.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Headers as text that depends on neither their order nor the letter case of their names.
class HeaderSet {
 public:
  void add(std::string_view name, std::string_view value) {
    if (!value.empty()) values_[to_lower(name)].append(value).append("\n");
  }

  void replace(std::string_view name, std::string_view value) {
    values_.erase(to_lower(name));
    add(name, value);
  }

  std::string text() const {
    std::string text;
    for (const auto& [name, value] : values_) text.append("\n").append(name).append(":").append(value);
    return text;
  }

 private:
  std::map<std::string, std::string> values_;
};

/// The text, with each JWT that has a subject replaced by that.
std::string with_subjects(std::string_view text) {
  std::string result;
  for (auto jwt = find_jwt(text); !jwt.empty(); jwt = find_jwt(text)) {
    const std::string subject = subject_of(jwt);
    result.append(text.begin(), jwt.begin()).append(subject.empty() ? jwt : subject);
    text = {jwt.end(), text.end()};
  }
  return result.append(text);
}

/// A request's head, sorted by what each part says of its caller.
class SortedHead {
 public:
  SortedHead(const Request& request, const std::vector<std::string>& ignored, Scrutiny scrutiny)
      : scrutiny_(scrutiny),
        names_project_(contains(before(request.target, '?'), "/projects/")),
        query_(with_subjects(query_credentials(request.target))) {
    for (std::size_t i = 0; i < request.headers.size(); ++i) {
      const Headers::Field field = request.headers[i];
      if (std::ranges::none_of(ignored, [&](const std::string& name) { return iequals(name, field.name); }))
        sort(field.name, field.value);
    }
  }

  /// Beside a key, cookies are often a CDN's. Alone, they are the credential.
  std::string account() const {
    const std::string given = query_ + credentials.text();
    return given.empty() ? sessions_ : given;
  }

  std::string lasting_part_of(std::string_view credential) const {
    // Google's tokens are opaque, but its paths name the project that they act in.
    const bool is_googles = names_project_ && istarts_with(credential, "Bearer ya29.");
    return is_googles && scrutiny_ != Scrutiny::everything ? "Google" : with_subjects(credential);
  }

  HeaderSet credentials;
  HeaderSet tenants;
  HeaderSet context;

 private:
  void sort(std::string_view name, std::string_view value) {
    if (iequals(name, "cookie")) {
      const std::string sessions = with_subjects(lasting_cookies(value, Cookies::of_sessions));
      sessions_ += sessions;
      note_in_context(name, lasting_cookies(value, Cookies::all));
      if (scrutiny_ == Scrutiny::job_generation) context.add(name, sessions);
    } else if (const std::string credential = lasting_credential(name, value); !credential.empty()) {
      credentials.add(name, lasting_part_of(credential));
      note_in_context(name, credential == value ? credential : credential + signing_keys_in(value));
    } else if (names_tenant(name)) {
      tenants.add(name, with_subjects(value));
      note_in_context(name, value);
    } else if (varies_between_sends(name)) {
      note_in_context(name, subject_of(find_jwt(value)) + signing_keys_in(value));
    } else {
      tenants.add(name, subject_of(find_jwt(value)));
      note_in_context(name, value);
    }
  }

  void note_in_context(std::string_view name, std::string_view value) {
    if (scrutiny_ == Scrutiny::everything) context.add(name, value);
    if (scrutiny_ == Scrutiny::job) context.add(name, lasting_part_of(value));
  }

  Scrutiny scrutiny_;
  bool names_project_;
  std::string query_;
  std::string sessions_;
};

}  // namespace

CallerIdentity identify_caller(const Request& request, const Target& target, const IdempotencyPolicy& policy,
                               KeyScope scope, Scrutiny scrutiny) {
  const SortedHead head(request, policy.ignore_headers, scrutiny);
  CallerIdentity identity;
  Sha256 context;
  if (scope == KeyScope::credentials) {
    identity.caller = head.account() + head.tenants.text();
    context.add_field(head.context.text());
  }
  // With no namespace to say which service we are, only what we call, and as whom, can.
  if (policy.name_space.empty()) {
    HeaderSet own;
    for (const HeaderSetting& header : target.request_headers)
      own.add(header.name, scrutiny == Scrutiny::everything ? header.value : head.lasting_part_of(header.value));
    context.add_field(target.url()).add_field(own.text()).add_field(target.certificate_pem);
    if (target.auth.has_source()) context.add_field(target.auth.stands_for);
  }
  identity.context = context.digest();
  return identity;
}

bool may_name_account(std::string_view header) { return iequals(header, "cookie") || identifies_caller(header); }

std::string account_of(const Request& request, const Target& target) {
  SortedHead head(request, {}, Scrutiny::job);
  for (const HeaderSetting& header : target.request_headers) {
    if (header.secret)
      head.credentials.replace(header.name, header.pattern.empty() ? with_subjects(header.value) : header.pattern);
  }
  std::string account = head.account();
  const std::string_view jwt = find_jwt(account);  // one with no subject
  if (const std::string claims = lasting_claims_of(jwt); !claims.empty()) account = splice(account, jwt, claims);
  return account.append(target.project.empty() ? segment_after(request.path(), "/projects/") : "") +
         target.auth.stands_for;
}

}  // namespace backstop
