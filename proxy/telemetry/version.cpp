#include "proxy/telemetry/version.hpp"

namespace backstop {

std::string_view version() { return BACKSTOP_VERSION; }

}  // namespace backstop
