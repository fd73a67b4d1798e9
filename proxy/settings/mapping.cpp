#include "proxy/settings/mapping.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace backstop {

Mapping& Mapping::defer(std::string_view name, std::optional<Value>& noted) {
  slots_.push_back({name, [&noted](const Value& value) { noted = value; }});
  return *this;
}

Mapping& Mapping::skip_extensions() {
  skips_extensions_ = true;
  return *this;
}

void Mapping::read(const Value& mapping, const std::string& scope, KeyOrigins& origins) const {
  mapping.check(scope, [&] { read_section(mapping, "", scope, origins); });
}

void Mapping::read_section(const Value& section, const std::string& prefix, const std::string& scope,
                           KeyOrigins& origins) const {
  for (const Value& value : section.members()) {
    const std::string path = prefix + value.key();
    if (skips_extensions_ && path.starts_with("x-")) continue;
    const auto slot = std::ranges::find(slots_, path, &Slot::path);
    const bool is_section = std::ranges::any_of(slots_, [&](const Slot& s) { return s.path.starts_with(path + "."); });
    if (contains(value.key(), ".") || (slot == slots_.end() && !is_section)) {
      value.context().diagnostics.push_back(
          {value.key_position(), fmt::format("unknown key '{}': {}", printable(before(path, ':'), 60),
                                             advice_for_unknown(prefix, value.key()))});
      continue;
    }
    origins[path] = {scope, value.key_position().line};
    value.check(path, [&] {
      if (slot != slots_.end()) slot->read(value);
      if (is_section && (slot == slots_.end() || value.node().kind == Node::map))
        read_section(value, path + ".", scope, origins);
    });
  }
}

std::string Mapping::advice_for_unknown(const std::string& prefix, const std::string& name) const {
  if (contains(name, ":")) return "put a space after the colon";
  if (contains(name, ".")) return "nest its parts as mappings, as in retry: {max_attempts: 3}";

  std::vector<std::string_view> siblings;
  std::string elsewhere;
  for (const Slot& slot : slots_) {
    if (slot.path.starts_with(prefix)) siblings.push_back(before(slot.path.substr(prefix.size()), '.'));
    if (elsewhere.empty() && fmt::format(".{}.", slot.path).find("." + name + ".") != std::string::npos)
      elsewhere = slot.path;
  }
  const auto has = [&](std::string_view key) { return std::ranges::count(siblings, key) > 0; };
  // What the SDKs call these is spelt like none of ours.
  if (has("upstream") && lists_token("base_url,baseURL,api_base,url,endpoint", name)) return "did you mean 'upstream'?";
  if (has("request_headers") && lists_token("api_key,apiKey,key,token", name))
    return R"(a key goes in its header, as in request_headers: {authorization: "Bearer ${KEY}"})";

  const auto is_policy_key = [&](const KeyInfo& key) { return before(key.path, '.') == name; };
  const auto closest = nearest(name, siblings);
  if (!elsewhere.empty()) return fmt::format("did you mean '{}', or {} at another indentation?", closest, elsewhere);
  if (skips_extensions_ && prefix.empty() && std::ranges::any_of(policy_keys(), is_policy_key)) {
    return "it belongs under 'defaults', a route or a rule";
  }
  return fmt::format("did you mean '{}'?", closest);
}

}  // namespace backstop
