#include "proxy/cli/other_servers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <vector>

#include "policies/dialects/dialect.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/settings/value.hpp"
#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// What we cannot read as a URL, such as one with a variable in it, may be any server's.
bool is_other_server(std::string_view url, const Upstream& upstream) {
  if (trim(url).empty()) return false;
  try {
    Upstream named;
    parse_upstream_url(trim(url), named);
    // A gateway may serve several vendors, each under a path.
    const auto root = [](const Upstream& server) { return before(after(server.base_path, '/'), '/'); };
    const bool has_other_root = root(named) != root(upstream) && !root(named).empty() && !root(upstream).empty();
    return has_other_root || !iequals(to_string(named.endpoint), to_string(upstream.endpoint));
  } catch (const std::invalid_argument&) {
    return true;
  }
}

/// A line of a .env file, as a name and its value.
std::pair<std::string_view, std::string_view> assignment_in(std::string_view line) {
  line = trim(without_byte_order_mark(line));
  if (line.starts_with("export")) line.remove_prefix(std::min(line.size(), line.find_first_of(" \t")));
  const auto written = line.substr(0, line.find_first_of("=:"));
  const auto name = contains(written, "'") ? before(after(written, '\''), '\'') : written;
  const auto value = trim(line.substr(std::min(line.size(), written.size() + 1)));
  const bool is_quoted = value.find_first_of("\"'`") == 0;
  return {trim(name), is_quoted ? before(value.substr(1), value.front()) : before(value, '#')};
}

struct OtherServer {
  std::string variable;
  std::string place;  // where it is set
};

std::optional<OtherServer> other_server_for(const Route& route, const std::vector<std::string>& names) {
  const Upstream& upstream = route.primary();

  for (const std::string& name : names) {
    if (is_other_server(process_variable(name).value_or(""), upstream)) return OtherServer{name, "the environment"};
  }
  for (const char* file : {".env", ".env.local"}) {
    if (std::error_code error; !std::filesystem::is_regular_file(file, error))
      continue;  // reading a pipe would empty it
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      const auto [name, value] = assignment_in(line);
      if (std::ranges::count(names, name) > 0 && is_other_server(value, upstream))
        return OtherServer{std::string(name), file};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_meant_for_another(const Route& route, const std::vector<std::string>& names, std::string_view to_export) {
  const auto other = other_server_for(route, names);
  if (!other) return false;
  const auto is_of_flags = [](const SpendBound& bound) {
    return bound.kind != SpendBound::Kind::periodic && bound.limits.has_limit();
  };
  if (std::ranges::any_of(route.rules.back().bounds, is_of_flags)) {
    throw std::runtime_error(fmt::format(
        "{} in {} names another server, whose calls would pass --max-* by: export {} with that server's URL",
        other->variable, other->place, to_export));
  }
  log::warn("another server is named for this vendor, so its SDKs do not come through",
            {{"vendor", route.dialect->name()},
             {"named_by", fmt::format("{} in {}", other->variable, other->place)},
             {"fix", fmt::format("export {} with that server's URL", to_export)}});
  return true;
}

}  // namespace backstop
