#pragma once

#include <cstdint>
#include <set>

#include "proxy/core/file_descriptor.hpp"

namespace backstop {

/// Tells which claims still have a living owner, in any process. Each claim locks one byte of a file, and the kernel
/// drops a process's locks the moment it dies, but not while it is merely slow.
///
/// The kernel searches a list of all the locked ranges each time. Owners count upwards, so their bytes merge into few
/// ranges, as long as no holes are made between them.
class OwnerLocks {
 public:
  /// Both are the same file, opened twice, since a descriptor cannot see its own locks.
  OwnerLocks(FileDescriptor holder, FileDescriptor observer)
      : holder_(std::move(holder)), observer_(std::move(observer)) {}

  void lock(std::int64_t owner);
  void unlock(std::int64_t owner);
  /// For an owner that nobody will ask about again. Its byte stays locked until its neighbours are done too.
  void retire(std::int64_t owner);
  bool is_locked(std::int64_t owner) const;

  /// Keeps other processes from setting up the database at the same moment.
  void set_exclusive(bool exclusive);

 private:
  FileDescriptor holder_;
  FileDescriptor observer_;
  std::set<std::int64_t> living_;
};

}  // namespace backstop
