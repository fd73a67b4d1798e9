#pragma once

#include <filesystem>
#include <limits>
#include <system_error>

#include "proxy/core/file_descriptor.hpp"
#include "proxy/core/store.hpp"
#include "proxy/store/key_register.hpp"
#include "proxy/store/sqlite.hpp"

namespace backstop {

/// Tells which claims still have a living owner, in any process. Each claim locks one byte of a file, and the kernel
/// drops a process's locks the moment it dies, but not while it is merely slow.
class OwnerLocks {
 public:
  explicit OwnerLocks(const std::filesystem::path& path);

  void lock(std::int64_t owner);
  void unlock(std::int64_t owner);
  bool is_locked(std::int64_t owner) const;

  /// Keeps other processes from setting up the database at the same moment.
  void set_exclusive(bool exclusive);

 private:
  FileDescriptor holder_;
  FileDescriptor observer_;  // a descriptor cannot see its own locks
};

/// The SQLite store's schema and statements. It blocks, so one thread of its own uses it. Times are Unix milliseconds.
class KeyTable {
 public:
  KeyTable(const std::filesystem::path& directory, std::uint64_t capacity);

  void begin();
  void commit() { database_.execute("COMMIT"); }
  void roll_back() { database_.roll_back(); }

  /// Waits until all that has been committed is on the disk. Any thread may call it, and commits go on meanwhile.
  std::error_code sync() const;

  Lookup claim(const Claim& claim, std::int64_t now);
  Lookup read(const std::string& key, std::uint64_t offset, std::int64_t now);
  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes);
  void finish(const Claim& claim, KeyState state, const Spool& bytes, std::int64_t now);
  void release(const Claim& claim);
  void forget(std::int64_t owner) { locks_.unlock(owner); }

  Spent add_up(const Tally& tally, std::int64_t now);

  std::vector<ListedKey> list(std::string_view id, std::int64_t now);
  bool free(const ListedKey& key);

  bool takes_key() const { return room_.takes_key(); }
  std::uint64_t used_bytes() const { return room_.used; }

 private:
  void set_up();
  void measure();
  SharedBytes progress_of(std::int64_t owner, std::uint64_t offset);
  void remove_expired(std::int64_t now);
  void remove(std::string_view key, std::int64_t owner);

  std::filesystem::path file_;
  std::uint64_t capacity_;
  OwnerLocks locks_;
  Database database_;
  FileDescriptor log_;  // SQLite's write-ahead log, on which it holds no lock that closing this could drop
  StoreRoom room_;
  std::int64_t page_size_ = 0;
  std::int64_t spare_disk_ = std::numeric_limits<std::int64_t>::max();  // once the log has been moved into the database
  std::uint64_t most_on_disk_ = std::numeric_limits<std::uint64_t>::max();
  bool swept_ = false;  // in this transaction
};

}  // namespace backstop
