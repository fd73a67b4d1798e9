#pragma once

#include "text/byte_size.hpp"

namespace backstop {

struct Limits {
  std::uint64_t request_body = 1 * gib;
  std::uint64_t request_header_size = 60 * kib;
  int connections = 10000;
  std::uint64_t memory = 384 * mib;
  std::uint64_t stored_response = 32 * mib;
  std::uint64_t store_size = 1 * gib;
};

}  // namespace backstop
