#pragma once

#include <functional>

#include "proxy/core/message.hpp"

namespace backstop {

/// The most of one answer that is held back from its client.
inline constexpr std::size_t largest_held = 12 * mib;

/// Bytes that are held back from a client.
struct HeldBytes {
  std::string text;
  MemoryLease lease;

  /// Whether the pool lets it be this long. Errors are short, and must be read however many long answers are held.
  bool may_reach(std::uint64_t size) {
    return size <= largest_held && lease.cover(size, size <= 64 * kib ? Need::essential : Need::optional);
  }
};

/// Puts bytes that were read from a response's stream back in front of it. `progress` is how it stood after them.
/// If they were all of it, the response becomes whole.
void put_back(Response& response, HeldBytes bytes, Progress progress);

/// Reads a response's stream until it is over, or memory, `limit` or `must_stay_a_stream` says to stop, and puts the
/// bytes back.
Task<Progress> gather(Response& response, TimePoint limit = never,
                      std::function<bool(std::string_view bytes)> must_stay_a_stream = {});

}  // namespace backstop
