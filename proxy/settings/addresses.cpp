#include "proxy/settings/addresses.hpp"

#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <utility>

#include "policies/callers/access.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

struct Url {
  std::string scheme;
  std::string user;
  std::string password;
  bool has_password = false;
  std::string authority;
  Endpoint endpoint;  // with port 0 where none is given
  std::string path;
  bool has_suffix = false;
};

std::optional<Url> parse_url(std::string_view given) {
  // As clients read it, the host follows the last @. Boost would take a part of such a password for it.
  const auto place = before(after(after(given, '/'), '/'), '/');
  const auto login = place.substr(0, contains(place, "@") ? place.rfind('@') : 0);
  const std::string text =
      contains(login, "@") ? splice(given, login, percent_encode(login, "%:")) : std::string(given);
  const auto parsed = boost::urls::parse_uri(text);
  if (!parsed || parsed->encoded_host().empty() || (parsed->has_port() && parsed->port_number() == 0))
    return std::nullopt;
  const std::string authority(parsed->encoded_host_and_port());
  Url url{to_lower(parsed->scheme()),
          parsed->user(),
          parsed->password(),
          parsed->has_password(),
          authority,
          {std::string(host_of(authority)), parsed->port_number()},
          std::string(parsed->encoded_path()),
          parsed->has_query() || parsed->has_fragment()};
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

Endpoint with_default_port(Endpoint endpoint, std::uint16_t port) {
  if (endpoint.port == 0) endpoint.port = port;
  return endpoint;
}

std::string variable_in_either_case(const Environment& environment, const std::string& name) {
  const std::string lowered = environment(to_lower(name)).value_or("");
  return std::string(trim(lowered.empty() ? environment(name).value_or("") : lowered));
}

}  // namespace

Endpoint parse_endpoint(std::string_view text) {
  text = trim(text);
  const auto host = host_of(text);
  const auto port = parse_number<std::uint16_t>(after(text.starts_with('[') ? after(text, ']') : text, ':'));
  if (host.empty() || !port || contains(host, " ")) {
    throw std::invalid_argument(
        fmt::format("{} is not an address: write HOST:PORT, such as 127.0.0.1:8484 or [::1]:8484, "
                    "with a port up to 65535",
                    in_quotes(text)));
  }
  return {std::string(host), *port};
}

void parse_upstream_url(std::string_view text, Upstream& upstream) {
  const auto url = parse_url(trim(text));
  if (!url || !lists_token("http,https", url->scheme)) {
    throw std::invalid_argument("is not an http:// or https:// URL: write one such as https://api.example.com");
  }
  if (!url->user.empty() || url->has_password)
    throw std::invalid_argument("holds a user or password: move it to request_headers");
  if (url->has_suffix)
    throw std::invalid_argument("has a query or a fragment: end it with its path, and let callers send the query");
  if (has_parent_segment(percent_decode(url->path)))
    throw std::invalid_argument("has '..' in its path: write the path that is meant");
  upstream.tls = url->scheme == "https";
  upstream.endpoint = with_default_port(url->endpoint, upstream.tls ? 443 : 80);
  upstream.authority = url->authority;
  upstream.base_path = url->path;
}

RedisAddress parse_redis_url(std::string_view text) {
  const std::string scheme = to_lower(before(text, ':'));
  const bool has_sentinels = scheme.ends_with("+sentinel");
  // A URL has one host, so the others are read apart.
  const auto authority = before(after(after(text, '/'), '/'), '/');
  const auto hosts = split(authority.substr(authority.rfind('@') + 1), ',');
  RedisAddress address{.tls = scheme.starts_with("rediss")};
  std::optional<Url> url;
  for (const auto host : hosts) {
    url = parse_url(splice(text, authority.substr(authority.rfind('@') + 1), host));
    if (!url) break;
    address.seeds.push_back(with_default_port(url->endpoint, has_sentinels ? 26379 : 6379));
  }
  const std::string whole_path = url ? url->path : "";
  std::string_view path = after(whole_path, '/');
  if (has_sentinels) address.sentinel_name = percent_decode(before(std::exchange(path, after(path, '/')), '/'));
  const auto database = path.empty() ? 0 : parse_number<int>(path);
  if (!url || !lists_token("redis,rediss,redis+sentinel,rediss+sentinel", scheme) || url->has_suffix || database < 0 ||
      has_sentinels == address.sentinel_name.empty()) {
    throw std::invalid_argument(
        "is none of sqlite, memory and a URL such as redis://USER:PASSWORD@HOST:6379/0 or "
        "redis+sentinel://HOST:26379,HOST:26379/NAME; use rediss for TLS, and percent-encode the password");
  }
  address.database = *database;
  // As redis-cli reads it, a lone word before the @ is a password.
  address.credentials = {url->has_password ? url->user : "", url->has_password ? url->password : url->user};
  return address;
}

std::optional<EgressProxy> egress_proxy(const Environment& environment, std::vector<std::string>& unusable) {
  for (const std::string variable : {"HTTPS_PROXY", "ALL_PROXY"}) {
    std::string text = variable_in_either_case(environment, variable);
    if (text.empty()) continue;
    if (!contains(text, "://")) text.insert(0, "http://");
    if (!istarts_with(text, "http://")) {
      unusable.push_back(variable);
      continue;
    }
    const auto url = parse_url(text);
    if (!url)
      throw std::invalid_argument(
          variable + " is not a URL such as http://USER:PASSWORD@proxy.example.com:3128: percent-encode the password");
    return EgressProxy{with_default_port(url->endpoint, 80), url->user.empty() ? "" : url->user + ":" + url->password,
                       variable_in_either_case(environment, "NO_PROXY"), variable};
  }
  return std::nullopt;
}

}  // namespace backstop
