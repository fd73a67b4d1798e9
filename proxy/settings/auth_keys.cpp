#include "proxy/settings/auth_keys.hpp"

#include <fmt/format.h>

#include <array>

#include "text/strings.hpp"

namespace backstop {
namespace {

/// Each key under `auth`, and the types that take it.
constexpr auto types_by_key = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"auth.profile", "aws"},
    {"auth.service", "aws"},
    {"auth.scope", "azure"},
    {"auth.run", "command"},
    {"auth.every", "command"},
    {"auth.machine_identity", "aws, google, azure"},
});

}  // namespace

Codec<AuthType> auth_type() { return choice<AuthType>({"off", "aws", "google", "azure", "command", "caller"}); }

Codec<Auth> auth_section() {
  const auto read = [](const Value& value) {
    return value.node().kind == Node::map && !value.members().empty() ? Auth{} : Auth{auth_type().read(value)};
  };
  return {read, [](const Auth& auth) { return auth_type().show(auth.type); }, schema_or_off(auth_type().schema)};
}

Codec<std::string> service_name() {
  auto codec = text();
  codec.read = [](const Value& value) {
    std::string name = to_lower(value.text());
    if (!name.empty() && percent_encode(name) == name) return name;
    throw std::invalid_argument(fmt::format("{} is not a service's name: write one such as bedrock", value.quoted()));
  };
  return codec;
}

Codec<std::vector<std::string>> command_words() {
  auto codec = text_list();
  codec.read = [read = codec.read](const Value& list) {
    std::vector<std::string> words = read(list);
    if (!words.empty() && (list.node().kind == Node::list || !contains(words.front(), " "))) return words;
    throw std::invalid_argument(
        "takes a list of words, since no shell splits them: write [gcloud, auth, print-access-token]");
  };
  codec.schema = R"({"type":["array","string"],"items":{"type":["string","number"]}})";
  return codec;
}

void settle_auth(Target& target, const KeyOrigins& origins, Context& context) {
  if (!origins.contains("auth")) return;
  Auth& auth = target.auth;
  const auto complain = [&](std::string_view key, const std::string& message) {
    context.diagnostics.push_back({{origins.find(key)->second.line, 1}, fmt::format("{}: {}", key, message)});
  };
  const bool is_mapping = origins.lower_bound("auth.") != origins.lower_bound("auth/");
  if (is_mapping && !origins.contains("auth.type"))
    return complain("auth", "needs 'type': add aws, google, azure, command or caller");
  if (auth.type == AuthType::none) return;

  for (const auto& [key, types] : types_by_key) {
    if (origins.contains(key) && !lists_token(types, auth_type().show(auth.type)))
      complain(key, fmt::format("means nothing to type {}, only to {}: remove it", auth_type().show(auth.type), types));
  }
  if (auth.type == AuthType::command && !origins.contains("auth.run"))
    complain("auth", "needs 'run': write {type: command, run: [gcloud, auth, print-access-token]}");
  const auto is_replaced = [](const HeaderSetting& header) { return iequals(header.name, "authorization"); };
  if (auth.has_source() && origins.contains("request_headers") &&
      std::ranges::any_of(target.request_headers, is_replaced))
    complain("auth", "sets Authorization, as request_headers does: keep one of them");

  if (auth.type == AuthType::command) auth.folder = context.folder;
  if (auth.type == AuthType::azure && auth.scope.empty()) {
    const bool is_foundry = to_lower(target.endpoint.host).ends_with(".ai.azure.com");
    auth.scope = is_foundry ? "https://ai.azure.com/.default" : "https://cognitiveservices.azure.com/.default";
  }
}

}  // namespace backstop
