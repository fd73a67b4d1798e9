#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policies/policy.hpp"
#include "policies/spend/prices.hpp"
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
  enum class Role { primary, member, fallback };

  Role role = Role::primary;
  std::string name;
  std::string label;     // its name, or else its place in the policy; empty for a primary
  int line = 0;          // of the policy
  std::uint64_t id = 0;  // the same on every replica, wherever it is listed
  const Dialect* dialect = nullptr;
  std::string region;
  std::string default_region;  // where neither the policy nor a request names one
  std::string project;
  bool is_at_vendor = false;  // on the vendor's own host, since the policy names no upstream
  bool is_at_routes_upstream = true;
  Auth auth;
  std::vector<HeaderSetting> request_headers;
  std::string model;                                        // in place of the caller's
  std::vector<std::pair<std::string, std::string>> models;  // the only ones that it serves, and its names for them
  std::vector<std::string> drop_betas;
  std::vector<std::string> drop_fields;
  double weight = 1;
  PacingPolicy pacing;  // as far as it differs from the rule's
  std::optional<int> max_in_flight;

  bool is_member() const { return role == Role::member; }
  bool is_fallback() const { return role == Role::fallback; }
  bool gets_callers_credentials() const {
    return role == Role::primary ? !auth.has_source() : auth.type == AuthType::caller;
  }
  std::string shown() const { return name.empty() ? shown_url() : name; }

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
  std::vector<std::string> models;   // empty: any
  std::vector<std::size_t> targets;  // among its route's: the primary or the members, and then the fallbacks
  Policy policy;
  KeyOrigins origins;
  std::string in_flight_limit;     // names the max_in_flight queue: its route's, unless it sets one of its own
  std::vector<SpendBound> bounds;  // that of its policy, and that of `run`

  bool bounds_cost() const;
};

struct Route {
  std::string name;
  const Dialect* dialect = nullptr;
  std::vector<Target> targets;  // its own, and then those of its rules
  std::vector<Rule> rules;      // the last one is the route's own policy, and matches everything

  std::vector<Price> prices;

  bool supplies_v1 = false;  // to /messages, for clients that take the base URL to end in it

  /// The target that its callers believe they call.
  const Target& primary() const { return targets.front(); }

  /// The index of the first rule that matches. `model` is empty if the call names none.
  std::size_t match(std::string_view method, std::string_view path, std::string_view model = {}) const;

  /// Whether that depends on the model.
  bool matches_by_model(std::string_view method, std::string_view path) const;

  bool adds_credentials() const;

  /// What an SDK's base URL ends in.
  std::string base_url_path() const;
};

/// `*` stands for any run of characters.
bool matches_glob(std::string_view pattern, std::string_view text);

bool matches_any_glob(const std::vector<std::string>& patterns, std::string_view text);

/// Whether it can stand in a path or in JSON with no harm.
bool is_model_name(std::string_view name);

/// Whether some server could read a segment of this percent-decoded path as "..".
bool has_parent_segment(std::string_view path);

}  // namespace backstop
