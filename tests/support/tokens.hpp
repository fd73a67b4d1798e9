#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "text/base64.hpp"

namespace backstop::test {

/// A JWT with these claims, which are JSON members. Another `serial` is the same token, refreshed.
inline std::string jwt(std::string_view claims = R"("sub":"ann")", int serial = 1) {
  const auto part = [](std::string_view bytes) {
    std::string text = to_base64(bytes);
    for (char& c : text) c = c == '+' ? '-' : c == '/' ? '_' : c;
    return text.substr(0, text.find('='));
  };
  return fmt::format("{}.{}.{}", part(R"({"alg":"RS256"})"), part(fmt::format(R"({{"jti":{},{}}})", serial, claims)),
                     part(std::to_string(serial)));
}

}  // namespace backstop::test
