#pragma once

#include <memory>
#include <string>

#include "proxy/core/memory_lease.hpp"
#include "proxy/core/spool_file.hpp"

namespace backstop {

/// Bytes that only grow: in memory while they are few and the pool has room, and else in a file.
/// Any number of threads may read it while none appends.
class Spool {
 public:
  /// Bytes that stay in memory, outside of the pool.
  static std::shared_ptr<const Spool> of(std::string bytes);

  /// Always keeps the bytes. Gives false if neither the pool nor the disk had room, and then no more should come.
  bool append(std::string_view bytes);

  std::uint64_t size() const { return tail_start_ + tail_.size(); }

  /// Appends to `out` up to `at_most` bytes from `offset` on. Throws std::system_error if the file cannot be read.
  void copy(std::uint64_t offset, std::uint64_t at_most, std::string& out) const;
  std::string text(std::uint64_t offset, std::uint64_t at_most) const;

  /// Frees the bytes before `end`, which may never be read again. Offsets stay as they are.
  void forget_before(std::uint64_t end);

 private:
  bool write_out(std::string_view bytes);

  SpoolFile file_;  // has what comes before the tail
  std::uint64_t tail_start_ = 0;
  std::string tail_;
  MemoryLease lease_;
};

using SharedBytes = std::shared_ptr<const Spool>;

}  // namespace backstop
