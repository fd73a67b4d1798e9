#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "proxy/core/file_descriptor.hpp"

namespace backstop {

/// An unlinked file for bytes that memory should not hold. It is made at the first write, and every failure throws
/// std::system_error.
class SpoolFile {
 public:
  /// Call it before any is used. Without it, none can be made.
  static void set_directory(std::string directory);

  SpoolFile() = default;
  SpoolFile(const SpoolFile&) = delete;
  ~SpoolFile() { close(); }

  void close();

  explicit operator bool() const { return static_cast<bool>(file_); }

  void write(std::uint64_t offset, std::string_view bytes);
  void read(std::uint64_t offset, std::span<char> into) const;

  /// Gives the disk back the bytes before `end`.
  void forget_before(std::uint64_t end);

  /// Maps it for the time. Only the pages that are read cost memory.
  void inspect(const std::function<void(std::string_view)>& inspector) const;

 private:
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace backstop
