#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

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

  std::uint64_t size() const { return size_; }

  /// Some of the bytes from `offset` on. They may lie in `buffer`.
  std::string_view read(std::uint64_t offset, std::string& buffer) const;

  /// Shows all the bytes at once. A spool file is mapped for the time, and only pages that are read cost memory.
  void inspect(const std::function<void(std::string_view)>& inspector) const;

 private:
  void spool();

  MemoryLease lease_{request_memory};
  std::string spool_directory_;
  std::size_t capacity_ = 0;
  std::unique_ptr<char[]> memory_;  // NOLINT(*-avoid-c-arrays): unlike a vector, it is not zeroed first
  std::size_t buffered_ = 0;
  std::uint64_t size_ = 0;
  FileDescriptor file_;
};

}  // namespace backstop
