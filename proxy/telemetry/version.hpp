#pragma once

#include <string_view>

namespace backstop {

std::string_view version();

}  // namespace backstop
