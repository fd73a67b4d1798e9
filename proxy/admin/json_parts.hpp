#pragma once

#include <boost/json.hpp>
#include <string_view>

#include "policies/dialects/usage.hpp"
#include "text/duration.hpp"

namespace backstop {

namespace json = boost::json;

inline json::object json_of(const Usage& usage) {
  return {{"input", usage.input}, {"output", usage.output}, {"cached", usage.cached}};
}

inline void set_if_any(json::object& object, std::string_view key, std::string_view text) {
  if (!text.empty()) object[key] = text;
}

inline void set_if_any(json::object& object, std::string_view key, const std::optional<Usage>& usage) {
  if (usage) object[key] = json_of(*usage);
}

/// In milliseconds.
inline void set_if_any(json::object& object, std::string_view key, std::optional<Duration> length) {
  if (length) object[key] = *length / 1ms;
}

}  // namespace backstop
