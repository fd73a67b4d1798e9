#include "proxy/settings/place_codecs.hpp"

#include <fmt/format.h>

#include "policies/callers/credentials.hpp"
#include "policies/dialects/dialect.hpp"
#include "policies/targets/regions.hpp"
#include "proxy/settings/addresses.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_pem = 4 * mib;
constexpr std::string_view string_schema = R"({"type":"string"})";

template <class T>
Codec<T> never_shown(std::function<T(const Value&)> read, std::string_view schema = string_schema) {
  return {std::move(read), [](const T& /*secret*/) { return "(hidden)"; }, std::string(schema)};
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || is_digit(c) || punctuation.find(c) != std::string_view::npos;
  });
}

bool is_header_name(std::string_view name) { return is_made_of(name, "!#$%&'*+-.^_`|~"); }

HeaderSetting header_setting(const Value& value) {
  const std::string& name = value.key();
  if (!is_header_name(name)) throw std::invalid_argument("is not a header name: use letters, digits and dashes");
  if (lists_token("connection,content-length,transfer-encoding,upgrade,expect,te,trailer,keep-alive", name)) {
    throw std::invalid_argument("is the proxy's own to set: remove it");
  }
  const std::string text = value.text();
  if (std::ranges::any_of(text, [](char c) { return (is_control(c) && c != '\t') || c == '\x7f'; })) {
    throw std::invalid_argument("holds a line break or a control character: a header's value is one line");
  }
  const std::string& written = value.node().text;
  if (const auto last_word = std::string_view(written).substr(written.rfind(' ') + 1);
      last_word.starts_with('$') && is_made_of(last_word.substr(1), "_")) {
    value.context().doubts.push_back(
        {value.key_position(), "this header is sent with its $ as it stands: for a variable, write ${NAME}"});
  }
  return {name, text, may_hold_secret(name) || contains(written, "${"),
          contains(written, "${") && contains(written, "file:") ? written : ""};
}

}  // namespace

Codec<Endpoint> endpoint() {
  return {[](const Value& value) { return parse_endpoint(value.text()); },
          [](const Endpoint& value) { return to_string(value); }, std::string(string_schema)};
}

Codec<std::filesystem::path> directory() {
  return {&Value::path, [](const std::filesystem::path& path) { return path.string(); }, std::string(string_schema)};
}

Codec<std::string> file_contents() {
  return never_shown<std::string>(
      [](const Value& value) { return value.context().read_file(value.path(), largest_pem); });
}

Codec<std::string> certificates() {
  return never_shown<std::string>([](const Value& value) {
    std::string pem = file_contents().read(value);
    if (holds_certificate(pem)) return pem;
    throw std::invalid_argument(
        fmt::format("{} holds no certificate: name a PEM file, with BEGIN CERTIFICATE in it", value.quoted()));
  });
}

Codec<StoreSettings> store() {
  using Kind = StoreSettings::Kind;
  const auto read = [](const Value& value) -> StoreSettings {
    const std::string text = value.text();
    if (iequals(text, "sqlite")) return {Kind::sqlite};
    if (iequals(text, "memory")) return {Kind::memory};
    return {Kind::redis, parse_redis_url(text)};
  };
  const auto show = [](const StoreSettings& store) -> std::string {
    if (store.kind != Kind::redis) return store.kind == Kind::sqlite ? "sqlite" : "memory";
    const RedisAddress& redis = store.redis;
    std::string hosts;
    for (const Endpoint& seed : redis.seeds) hosts += (hosts.empty() ? "" : ",") + to_string(seed);
    const bool has_sentinels = !redis.sentinel_name.empty();
    return fmt::format("redis{}{}://{}/{}{}{}", redis.tls ? "s" : "", has_sentinels ? "+sentinel" : "", hosts,
                       redis.sentinel_name, has_sentinels ? "/" : "", redis.database);
  };
  return {read, show, R"({"type":"string","examples":["sqlite","memory","redis://redis:6379/0"]})"};
}

Codec<const Dialect*> vendor() {
  std::vector<std::string_view> names;
  for (const Dialect* dialect : all_dialects()) names.push_back(dialect->name());
  const auto index = choice_index(std::move(names));
  return {[read = index.read](const Value& value) { return all_dialects()[read(value)]; },
          [](const Dialect* dialect) { return std::string(dialect->name()); }, index.schema};
}

Codec<std::vector<HeaderSetting>> request_headers() {
  const auto read = [](const Value& map) {
    std::vector<HeaderSetting> headers;
    for (const Value& member : map.members()) {
      member.check("request_headers." + member.key(), [&] {
        if (std::ranges::any_of(headers, [&](const HeaderSetting& h) { return iequals(h.name, member.key()); })) {
          throw std::invalid_argument("is a duplicate, since header names ignore letter case: keep one of them");
        }
        headers.push_back(header_setting(member));
      });
    }
    return headers;
  };
  return never_shown<std::vector<HeaderSetting>>(
      read, R"({"type":"object","additionalProperties":{"type":["string","number","boolean"]}})");
}

Codec<std::vector<std::string>> header_names() {
  auto codec = text_list();
  codec.read = [read = codec.read](const Value& list) {
    std::vector<std::string> names = read(list);
    for (const std::string& name : names) {
      if (!is_header_name(name) || contains(name, "*"))
        throw std::invalid_argument(
            fmt::format("{} is not a header name: list each in full, as in [x-hop, x-node]", in_quotes(name)));
    }
    return names;
  };
  return codec;
}

Codec<std::string> model_name() {
  auto codec = text();
  codec.read = [](const Value& value) {
    std::string name = value.text();
    if (is_model_name(name)) return name;
    throw std::invalid_argument(
        fmt::format("{} is not a model's name: use letters, digits and -_.:/@+", value.quoted()));
  };
  return codec;
}

Codec<std::string> target_name() {
  auto codec = text_or_number();
  codec.read = [](const Value& value) {
    std::string name = value.text();
    if (name.size() <= 64 && is_made_of(name, "-_.:/@ ")) return name;
    throw std::invalid_argument(fmt::format("{} is not a name: use up to 64 letters, digits and -_.", value.quoted()));
  };
  return codec;
}

Codec<std::vector<std::pair<std::string, std::string>>> model_map() {
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  const auto read = [](const Value& map) {
    Pairs pairs;
    for (const Value& member : map.members()) {
      member.check("models." + member.key(), [&] {
        std::string name = member.text();
        const auto stars = std::ranges::count(name, '*');
        if (stars > 1 || (stars == 1 && std::ranges::count(member.key(), '*') != 1))
          throw std::invalid_argument(
              "may have one *, and only where its key has one: that stands for the same characters");
        pairs.emplace_back(member.key(), name);
        std::ranges::replace(name, '*', 'x');
        if (!is_model_name(name))
          throw std::invalid_argument(
              fmt::format("{} is not a model's name: use letters, digits and -_.:/@+", member.quoted()));
      });
    }
    if (map.members().empty())
      throw std::invalid_argument(R"(lists no model: write one such as {"gpt-5*": my-deployment}, or remove the key)");
    return pairs;
  };
  return never_shown<Pairs>(read, R"({"type":"object","additionalProperties":{"type":["string","number"]}})");
}

Codec<std::vector<std::string>> model_patterns() {
  auto codec = text_list();
  codec.read = [read = codec.read](const Value& list) {
    std::vector<std::string> patterns = read(list);
    if (patterns.empty()) throw std::invalid_argument(R"(names no model: write one such as "o3*", or remove the line)");
    return patterns;
  };
  return codec;
}

Codec<std::string> region_name() {
  auto codec = text();
  codec.read = [](const Value& value) {
    std::string name = to_lower(value.text());
    if (is_region_name(name)) return name;
    throw std::invalid_argument(
        fmt::format("{} is not a region: write one such as us-east-1, europe-west4 or global", value.quoted()));
  };
  return codec;
}

Codec<std::string> project_name() {
  auto codec = text_or_number();
  codec.read = [](const Value& value) {
    std::string name = value.text();
    if (is_made_of(name, "-_.:") && !has_parent_segment(name)) return name;
    throw std::invalid_argument(
        fmt::format("{} is not a project's id or number: use letters, digits and dashes", value.quoted()));
  };
  return codec;
}

Codec<std::vector<std::string>> methods() {
  auto codec = text_list();
  codec.read = [](const Value& list) {
    const std::vector<std::string_view> known{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "*"};
    std::vector<std::string> names;
    for (const Value& element : list.elements()) names.emplace_back(known[choice_index(known).read(element)]);
    if (names.empty()) throw std::invalid_argument("names no method: write one such as POST, or remove the line");
    return std::ranges::count(names, "*") > 0 ? std::vector<std::string>{} : names;
  };
  return codec;
}

Codec<std::string> path_pattern() {
  auto codec = text();
  codec.read = [](const Value& value) {
    std::string pattern = value.text();
    if (contains(pattern, "?"))
      throw std::invalid_argument(
          fmt::format("{} can never match: a rule sees the path without its query", value.quoted()));
    if (pattern.starts_with('/') || pattern.starts_with('*')) return percent_decode(pattern);
    throw std::invalid_argument(
        fmt::format("{} can never match: start it with / or *, as in /v1/embeddings", value.quoted()));
  };
  return codec;
}

void read_upstream_url(Target& upstream, const Value& value) { parse_upstream_url(value.text(), upstream); }

}  // namespace backstop
