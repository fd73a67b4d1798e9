#pragma once

#include <array>

#include "proxy/core/call.hpp"

namespace backstop {

/// Names the gate that a call meets at one upstream. A key is the same on every replica, and no way back to the
/// credential. It belongs to one worker.
class GateKeys {
 public:
  std::uint64_t key_of(Call& call, const Target& target, const PacingPolicy& stated);

 private:
  struct Known {
    std::uint64_t outline = 0;
    std::uint64_t key = 0;
  };

  std::array<Known, 32> recent_{};  // since a key costs a tenth of a small call
};

}  // namespace backstop
