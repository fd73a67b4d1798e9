#include <fmt/format.h>
#include <fmt/ranges.h>

#include "proxy/settings/keys.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

using Keys = std::vector<KeyInfo>;

template <class... Tables>
Keys joined(Keys keys, const Tables&... tables) {
  (keys.insert(keys.end(), tables.begin(), tables.end()), ...);
  return keys;
}

std::string described(const KeyInfo& key, std::string_view schema) {
  if (key.about.empty()) return std::string(schema);
  return fmt::format(R"({{"description":{},{})", json_quote(key.about), schema.substr(1));
}

/// The schema of the mapping that holds the keys under `prefix`.
std::string object_schema(const Keys& keys, const std::string& prefix = "", std::string_view more = "") {
  std::vector<std::string_view> names;
  std::vector<std::string> properties;
  for (const KeyInfo& key : keys) {
    if (!key.path.starts_with(prefix)) continue;
    const auto name = before(key.path.substr(prefix.size()), '.');
    if (std::ranges::count(names, name) > 0) continue;
    names.push_back(name);
    const std::string path = prefix + std::string(name);
    std::string schema = key.path == path && !key.switches_section ? key.schema : object_schema(keys, path + ".");
    if (key.path == path && key.switches_section) schema = fmt::format(R"({{"anyOf":[{},{}]}})", schema, key.schema);
    properties.push_back(fmt::format(R"("{}":{})", name, key.path == path ? described(key, schema) : schema));
  }
  return fmt::format(R"({{"type":["object","null"],"additionalProperties":false,{}"properties":{{{}}}}})", more,
                     fmt::join(properties, ","));
}

}  // namespace

std::string list_schema(const Keys& keys, std::string_view more) {
  return fmt::format(R"({{"type":["array","null"],"items":{}}})", object_schema(keys, "", more));
}

std::string table_schema(const Keys& keys, std::string_view more) {
  return fmt::format(R"({{"type":["object","null"],"additionalProperties":{}}})", object_schema(keys, "", more));
}

std::string policy_schema() {
  // Defaults, routes and rules share the policy's keys, so those are defined once and referred to.
  Keys policy;
  for (const auto& key : policy_keys()) {
    const auto name = before(key.path, '.');
    policy.push_back({name, "", fmt::format(R"({{"$ref":"#/properties/defaults/properties/{}"}})", name)});
  }
  const Keys targets{
      {"pool", "Equals, which share the calls.",
       list_schema(joined({}, upstream_keys(), target_keys(), member_keys()))},
      {"fallbacks", "Where retries go next, in order.", list_schema(joined({}, upstream_keys(), target_keys()))}};
  // So are the lists of targets.
  Keys of_rules;
  for (const KeyInfo& list : targets)
    of_rules.push_back(
        {list.path, "",
         fmt::format(R"({{"$ref":"#/properties/routes/additionalProperties/properties/{}"}})", list.path)});
  const auto rule = list_schema(joined({}, rule_keys(), of_rules, policy), R"("required":["match"],)");
  const auto route =
      object_schema(joined(targets, Keys{{"rules", "Policies for some calls. The first match wins.", rule}},
                           route_keys(), upstream_keys(), policy));
  const Keys sections{
      {"defaults", "The policy that every route starts from.", object_schema(joined({}, policy_keys()))},
      {"routes", "Route NAME is served under /NAME.",
       fmt::format(R"({{"type":"object","additionalProperties":{}}})", route)}};
  return object_schema(
      joined({}, top_level_keys(), sections), "",
      R"("$schema":"http://json-schema.org/draft-07/schema#","title":"Backstop policy","patternProperties":{"^x-":{}},)");
}

}  // namespace backstop
