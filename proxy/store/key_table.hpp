#pragma once

#include <filesystem>
#include <limits>
#include <system_error>

#include "proxy/core/file_descriptor.hpp"
#include "proxy/core/store.hpp"
#include "proxy/store/key_register.hpp"
#include "proxy/store/owner_locks.hpp"
#include "proxy/store/sqlite.hpp"

namespace backstop {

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
  /// Call it once a claim's finish() or release() has been committed.
  void note_settled(std::int64_t owner) { locks_.retire(owner); }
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
