#pragma once

#include <optional>
#include <string>

namespace backstop {

struct MendedHead {
  std::string text;
  std::size_t original_size = 0;
};

/// The response's head that `bytes` begin with, in the strict form, where RFC 9112 lets a recipient take a loose one.
/// Nothing if it has not ended yet.
std::optional<MendedHead> mend_response_head(std::string_view bytes);

}  // namespace backstop
