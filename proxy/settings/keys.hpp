#pragma once

// Every key of the policy file is one line in one of these tables, which feed the loader, `explain`, the status page
// and the JSON Schema.

#include "proxy/settings/settings.hpp"

namespace backstop {

struct KeyInfo {
  std::string_view path;  // with dots
  std::string_view about;
  std::string schema;
  bool switches_section = false;  // it takes `off`, or the keys under it
};

template <class Target>
struct Key : KeyInfo {
  std::function<void(Target&, const Value&)> read;
  std::function<std::string(const Target&)> show;
};

const std::vector<Key<Settings>>& top_level_keys();
const std::vector<Key<Policy>>& policy_keys();
const std::vector<Key<Route>>& route_keys();
const std::vector<Key<Target>>& upstream_keys();
const std::vector<Key<Target>>& target_keys();
const std::vector<Key<Target>>& member_keys();
const std::vector<Key<Rule>>& rule_keys();
const std::vector<Key<ErrorRule>>& error_rule_keys();
const std::vector<Key<Price>>& price_keys();

/// One key of a rule's effective policy.
struct EffectiveKey {
  std::string_view path;
  std::string value;
  const KeyOrigin* origin;  // null for a built-in default
};

/// Leaves out the keys under a section that is off or auto.
std::vector<EffectiveKey> effective_policy(const Rule& rule);

/// The JSON Schema of a list of mappings with these keys. `more` is put in each mapping's.
std::string list_schema(const std::vector<KeyInfo>& keys, std::string_view more = "");

/// The same, for a mapping of such mappings under names of the user's.
std::string table_schema(const std::vector<KeyInfo>& keys, std::string_view more);

/// The policy file's JSON Schema, on one line.
std::string policy_schema();

}  // namespace backstop
