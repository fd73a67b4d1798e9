#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policies/policy.hpp"
#include "policies/targets/auth.hpp"

namespace backstop {

class Dialect;

struct Endpoint {
  std::string host;  // a name or an address, IPv6 without brackets
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

/// HOST:PORT, with an IPv6 address in brackets.
std::string to_string(const Endpoint& endpoint);

bool is_loopback(std::string_view host);
bool is_ip_address(std::string_view host);

struct HeaderSetting {
  std::string name;
  std::string value;
  bool secret = false;
  std::string pattern;  // as the policy writes it, where it takes a secret from a file
};

/// A server, and how to connect to it.
struct Upstream {
  bool tls = true;
  Endpoint endpoint;
  std::string authority;        // as the Host header spells it
  std::string base_path;        // empty, or starting and not ending with a slash
  std::string extra_roots;      // PEM text, trusted beside the system's roots
  std::string certificate_pem;  // ours, for an upstream that wants one
  std::string key_pem;
  bool http2 = false;

  std::string url() const;
  std::string shown_url() const;  // for a log, a header or a page

  /// What follows this upstream's URL in `url`, if `url` lies under it.
  std::optional<std::string_view> remainder_of(std::string_view url) const;
};

/// Where an attempt can go: an upstream, with the credential and the model to use there.
struct Target : Upstream {
  const Dialect* dialect = nullptr;
  std::string region;
  std::string default_region;  // where neither the policy nor a request names one
  std::string project;
  bool is_at_vendor = false;  // on the vendor's own host, since the policy names no upstream
  Auth auth;
  std::vector<HeaderSetting> request_headers;
  std::string model;  // in place of the caller's
  bool is_fallback = false;
  bool names_url = true;  // false for a fallback that goes wherever the primary does

  bool gets_callers_credentials() const { return is_fallback ? auth.type == AuthType::caller : !auth.has_source(); }

  /// Whether a caller can spend a credential here that it does not hold.
  bool adds_credentials() const;
};

/// Where the file set a key.
struct KeyOrigin {
  std::string scope;  // "defaults", "route NAME" or "route NAME, rule N"
  int line = 0;
};

using KeyOrigins = std::map<std::string, KeyOrigin, std::less<>>;

struct Rule {
  std::vector<std::string> methods;  // empty: any
  std::string path = "*";
  Policy policy;
  KeyOrigins origins;
  std::string in_flight_limit;  // names the max_in_flight queue: its route's, unless it sets one of its own
};

struct Route {
  std::string name;
  const Dialect* dialect = nullptr;
  std::vector<Target> targets;  // the primary, then the fallbacks
  std::vector<Rule> rules;      // the last one is the route's own policy, and matches everything

  bool supplies_v1 = false;  // to /messages, for clients that take the base URL to end in it

  /// The target that its callers believe they call.
  const Target& primary() const { return targets.front(); }
  bool has_fallbacks() const { return targets.size() > 1; }

  /// The index of the first rule that matches.
  std::size_t match(std::string_view method, std::string_view path) const;

  bool adds_credentials() const;

  /// What an SDK's base URL ends in.
  std::string base_url_path() const;
};

/// `*` stands for any run of characters.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Whether some server could read a segment of this percent-decoded path as "..".
bool has_parent_segment(std::string_view path);

}  // namespace backstop
