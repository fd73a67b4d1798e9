#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "proxy/async/signal.hpp"
#include "proxy/core/file_descriptor.hpp"
#include "proxy/core/memory_lease.hpp"

namespace backstop {

/// A request's body, kept for every attempt: in memory when it is small, else in an unlinked file.
/// A failure of that file throws std::system_error.
class Payload {
 public:
  /// An empty payload, to be filled through space(), commit() and finish().
  Payload(std::optional<std::uint64_t> expected_size, std::string spool_directory);

  static std::shared_ptr<const Payload> of(std::string_view bytes);

  std::span<char> space();
  void commit(std::size_t bytes);
  void append(std::string_view bytes);
  void finish();

  /// Its whole length, which a paced one has not reached yet.
  std::uint64_t size() const { return pacing_ ? pacing_->length : size_; }

  /// Lets it be sent while it is filled, no faster than it is asked for. Gives false for one too small to need that.
  bool pace(std::uint64_t length);
  /// For the filler of a paced one: shows what it has, and ends when more is wanted.
  Task<> until_wanted();
  /// Whether the bytes before `end` may be read.
  bool has(std::uint64_t end) const { return !pacing_ || size_ - buffered_ >= end; }
  bool is_complete() const { return has(size()); }
  Task<> until_it_has(std::uint64_t end) const;

  /// Some of the bytes from `offset` on. They may lie in `buffer`.
  std::string_view read(std::uint64_t offset, std::string& buffer) const;

  /// Shows all the bytes at once. A spool file is mapped for the time, and only pages that are read cost memory.
  void inspect(const std::function<void(std::string_view)>& inspector) const;

 private:
  struct Pacing {
    std::uint64_t length = 0;
    std::uint64_t wanted = 0;
    Signal demand;
    Signal supply;
  };

  void spool();

  MemoryLease lease_{request_memory};
  std::string spool_directory_;
  std::size_t capacity_ = 0;
  std::unique_ptr<char[]> memory_;  // NOLINT(*-avoid-c-arrays): unlike a vector, it is not zeroed first
  std::size_t buffered_ = 0;
  std::uint64_t size_ = 0;
  FileDescriptor file_;
  std::unique_ptr<Pacing> pacing_;
};

}  // namespace backstop
