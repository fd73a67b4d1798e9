#include "proxy/core/trace.hpp"

#include <array>

namespace backstop {

std::string AttemptRecord::result() const {
  if (cause) return std::string(name_of(*cause));
  return status == 0 ? "cancelled" : std::to_string(status);
}

std::string_view name_of(Sharing sharing) {
  constexpr std::array<std::string_view, 4> names{"", "joined", "replayed", "rejoined"};
  return names.at(static_cast<std::size_t>(sharing));
}

std::string_view name_of(AttemptRecord::Role role) {
  constexpr std::array<std::string_view, 4> names{"first", "retry", "hedge", "continuation"};
  return names.at(static_cast<std::size_t>(role));
}

}  // namespace backstop
