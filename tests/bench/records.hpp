#pragma once

#include <string>
#include <vector>

#include "proxy/settings/value.hpp"
#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop::test {

/// Where an event has this, the vendor writes the moment that it was sent over the zeros.
inline constexpr std::string_view time_mark = "@t0000000000000000";

/// From a file in which each follows a line with its length.
inline std::vector<std::string> records_in(const std::string& path) {
  const std::string file = read_from_disk(path, gib);
  std::vector<std::string> records;
  for (std::string_view rest = file; !rest.empty(); rest = after(rest, '\n').substr(records.back().size()))
    records.emplace_back(after(rest, '\n').substr(0, parse_number<std::size_t>(before(rest, '\n')).value()));
  return records;
}

}  // namespace backstop::test
