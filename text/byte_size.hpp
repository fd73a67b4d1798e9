#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace backstop {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

/// Reads "60KiB", "1.5 MB" or a bare count of bytes. Throws std::invalid_argument with the fault and its fix.
std::uint64_t parse_byte_size(std::string_view text);

std::string format_byte_size(std::uint64_t bytes);

}  // namespace backstop
