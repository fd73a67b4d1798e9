#pragma once

#include "proxy/settings/codecs.hpp"

namespace backstop {

Codec<std::vector<ErrorRule>> error_rules();

}  // namespace backstop
