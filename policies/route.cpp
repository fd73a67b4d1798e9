#include "policies/route.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "policies/callers/path_secrets.hpp"
#include "policies/dialects/dialect.hpp"
#include "text/strings.hpp"

namespace backstop {

std::string to_string(const Endpoint& endpoint) {
  if (contains(endpoint.host, ":")) return fmt::format("[{}]:{}", endpoint.host, endpoint.port);
  return fmt::format("{}:{}", endpoint.host, endpoint.port);
}

bool is_ip_address(std::string_view host) {
  in6_addr address{};
  return inet_pton(contains(host, ":") ? AF_INET6 : AF_INET, std::string(host).c_str(), &address) == 1;
}

bool is_loopback(std::string_view host) {
  return iequals(host, "localhost") || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

std::string Upstream::url() const { return fmt::format("{}://{}{}", tls ? "https" : "http", authority, base_path); }

std::string Upstream::shown_url() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", authority, without_secrets(base_path));
}

std::optional<std::string_view> Upstream::remainder_of(std::string_view url) const {
  const std::string_view scheme = tls ? "https://" : "http://";
  if (!istarts_with(url, scheme)) return std::nullopt;
  url.remove_prefix(scheme.size());
  const auto host = url.substr(0, url.find_first_of("/?#"));
  url.remove_prefix(host.size());
  if (!(iequals(host, authority) || iequals(host, to_string(endpoint))) || !url.starts_with(base_path)) {
    return std::nullopt;
  }
  url.remove_prefix(base_path.size());
  return url.empty() || url.find_first_of("/?#") == 0 ? std::optional{url} : std::nullopt;
}

static bool matches_head(const Rule& rule, std::string_view method, std::string_view path) {
  return (rule.methods.empty() || std::ranges::find(rule.methods, method) != rule.methods.end()) &&
         matches_glob(rule.path, path);
}

std::size_t Route::match(std::string_view method, std::string_view path, std::string_view model) const {
  const auto matches = [&](const Rule& rule) {
    return (rule.models.empty() || (!model.empty() && matches_any_glob(rule.models, model))) &&
           matches_head(rule, method, path);
  };
  return static_cast<std::size_t>(std::find_if(rules.begin(), rules.end() - 1, matches) - rules.begin());
}

bool Route::matches_by_model(std::string_view method, std::string_view path) const {
  const auto first =
      std::find_if(rules.begin(), rules.end() - 1, [&](const Rule& rule) { return matches_head(rule, method, path); });
  return !first->models.empty();
}

bool Rule::bounds_cost() const {
  return std::ranges::any_of(bounds, [](const SpendBound& bound) { return bound.limits.cost.has_value(); });
}

bool Target::adds_credentials() const {
  return auth.has_source() || !key_pem.empty() || std::ranges::any_of(request_headers, &HeaderSetting::secret);
}

bool Route::adds_credentials() const { return std::ranges::any_of(targets, &Target::adds_credentials); }

std::string Route::base_url_path() const {
  const auto version = dialect->base_url_version();
  const auto own = std::ranges::find(targets, dialect, &Target::dialect);
  return fmt::format("/{}{}", name, own != targets.end() && own->base_path.ends_with(version) ? "" : version);
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  const auto prefix = before(pattern, '*');
  if (prefix.size() == pattern.size()) return pattern == text;
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  for (pattern = after(pattern, '*'); contains(pattern, "*"); pattern = after(pattern, '*')) {
    const auto middle = before(pattern, '*');
    const auto at = text.find(middle);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + middle.size());
  }
  return text.ends_with(pattern);
}

bool matches_any_glob(const std::vector<std::string>& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [text](const std::string& pattern) { return matches_glob(pattern, text); });
}

bool is_model_name(std::string_view name) {
  return name.find_first_not_of('.') != std::string_view::npos && percent_encode(name, ":/@+") == name &&
         !has_parent_segment(name);
}

bool has_parent_segment(std::string_view path) {
  // Some servers take a backslash for a slash, and end a segment at a semicolon or a NUL.
  using namespace std::string_view_literals;
  for (auto at = path.find(".."); at != std::string_view::npos; at = path.find("..", at + 1)) {
    const bool starts_segment = at == 0 || path[at - 1] == '/' || path[at - 1] == '\\';
    const bool ends_segment = at + 2 == path.size() || contains("/\\;#\0"sv, path.substr(at + 2, 1));
    if (starts_segment && ends_segment) return true;
  }
  return false;
}

}  // namespace backstop
