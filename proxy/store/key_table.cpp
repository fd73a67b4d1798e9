#include "proxy/store/key_table.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <system_error>
#include <vector>

#include "proxy/core/host.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

// Each takes the database to the format of its number, from 1.
constexpr std::array migrations{
    // `state` is a KeyState. `answer` and the joined `progress` of a running stream are in the stored-answer format.
    R"(CREATE TABLE keys (key BLOB NOT NULL UNIQUE, fingerprint BLOB NOT NULL, owner INTEGER NOT NULL,
                          state INTEGER NOT NULL, expires_at INTEGER NOT NULL, answer BLOB NOT NULL);
       CREATE INDEX keys_by_expiry ON keys (expires_at);
       CREATE TABLE progress (owner INTEGER NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL,
                              PRIMARY KEY (owner, start)) WITHOUT ROWID;)",
    // A table of its own, since `answer` can be written in pieces only while it is the last column.
    R"(CREATE TABLE contexts (key BLOB PRIMARY KEY, context BLOB NOT NULL) WITHOUT ROWID;
       CREATE TRIGGER remove_context AFTER DELETE ON keys BEGIN DELETE FROM contexts WHERE key = old.key; END;)",
    R"(CREATE TABLE tallies (name BLOB NOT NULL, writer INTEGER NOT NULL, calls INTEGER NOT NULL, tokens INTEGER NOT NULL,
                             cost REAL NOT NULL, expires_at INTEGER NOT NULL, PRIMARY KEY (name, writer)) WITHOUT ROWID;
       CREATE INDEX tallies_by_expiry ON tallies (expires_at);)",
};

/// With less than this left on the disk, the log is emptied after each commit, and keys are removed in small batches.
constexpr std::int64_t little_disk = 32 * mib;
constexpr std::int64_t disk_for_removals = 256 * kib;

FileDescriptor open_private(const std::filesystem::path& path) {
  if (::mkdir(path.parent_path().c_str(), S_IRWXU) != 0 && errno == ENOSPC) throw PassingFailure("the disk is full");
  FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file && (errno == ENOSPC || errno == EDQUOT)) throw PassingFailure("the disk is full");
  if (!file) throw std::system_error(errno, std::generic_category());
  return file;
}

/// SQLite gives its other files the permissions of this one.
std::string create_private(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) open_private(path);
  return path;
}

std::int64_t expiry(const Claim& claim, std::int64_t now) { return now + claim.ttl / 1ms; }

}  // namespace

KeyTable::KeyTable(const std::filesystem::path& directory, std::uint64_t capacity)
    : file_(directory / "keys.db"),
      capacity_(capacity),
      locks_(open_private(directory / "keys.lock"), open_private(directory / "keys.lock")),
      database_(create_private(file_)),
      room_{capacity} {
  locks_.set_exclusive(true);
  set_up();
  locks_.set_exclusive(false);
  log_ = open_private(directory / "keys.db-wal");
  ::fsync(
      FileDescriptor(::open(directory.c_str(), O_RDONLY | O_CLOEXEC)).get());  // or the files themselves may be lost
}

std::error_code KeyTable::sync() const { return host::flush_to_disk(log_.get()); }

void KeyTable::set_up() {
  const auto version = database_.integer("PRAGMA user_version");
  if (version > std::ssize(migrations))
    throw std::runtime_error(fmt::format("a newer release wrote it (format {})", version));
  if (version < 1 && database_.integer("SELECT count(*) FROM sqlite_master") > 0) {
    throw std::runtime_error("it is another program's database");
  }
  // A commit reaches the kernel, and so survives a crash of ours. Only a checkpoint and sync() wait for the disk.
  database_.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608");
  // Debian's default copies each freed page to the log, so that removing keys would need as much room as they take.
  database_.run_script("PRAGMA secure_delete = FAST");
  for (auto done = version; done < std::ssize(migrations); ++done) {
    const std::string script =
        fmt::format("BEGIN IMMEDIATE; {} PRAGMA user_version = {}; COMMIT", migrations.at(done), done + 1);
    database_.run_script(script.c_str());
  }
  page_size_ = database_.integer("PRAGMA page_size");
  measure();
}

void KeyTable::begin() {
  if (spare_disk_ < little_disk) database_.checkpoint();
  database_.execute("BEGIN IMMEDIATE");
  swept_ = false;
  measure();
}

/// A log that the disk has no room to move into the database can never be emptied, and then nothing can be removed. So
/// the store counts as full before that: whatever it adds needs room twice, in the log and in the database.
void KeyTable::measure() {
  const std::int64_t size = page_size_ * database_.integer("PRAGMA page_count");
  room_.used = size - page_size_ * database_.integer("PRAGMA freelist_count");
  const std::filesystem::space_info disk = std::filesystem::space(file_);
  if (disk.capacity == 0) return;  // some file systems do not say
  const auto still_in_log = size - static_cast<std::int64_t>(std::filesystem::file_size(file_));
  spare_disk_ = static_cast<std::int64_t>(disk.available) - still_in_log;
  most_on_disk_ = std::max<std::int64_t>(size + (spare_disk_ - disk_for_removals) / 2, 0);
  room_.capacity = std::min(capacity_, most_on_disk_);
}

Lookup KeyTable::claim(const Claim& claim, std::int64_t now) {
  Lookup lookup = read(claim.key, 0, now);
  if (lookup.result == Lookup::unavailable) return lookup;
  if (lookup.result == Lookup::found) {
    if (!supersedes(claim, lookup.record)) return lookup;
    remove(claim.key, lookup.record.owner);
  }
  if (!std::exchange(swept_, true)) remove_expired(now);
  if (!room_.takes_key()) return {Lookup::unavailable, {}, std::string(store_is_full)};
  locks_.lock(claim.owner);
  database_.execute("INSERT INTO keys VALUES (?, ?, ?, 0, ?, x'')",
                    {claim.key, claim.fingerprint, claim.owner, expiry(claim, now)});
  database_.execute("INSERT INTO contexts VALUES (?, ?)", {claim.key, claim.context});
  return {Lookup::claimed};
}

Lookup KeyTable::read(const std::string& key, std::uint64_t offset, std::int64_t now) {
  KeyRecord record;
  bool expired = false;
  std::int64_t row_id = 0;
  {
    auto row = database_.query(
        "SELECT state, fingerprint, owner, rowid, expires_at, context FROM keys LEFT JOIN contexts USING (key) "
        "WHERE key = ?",
        {key});
    if (!row.next()) return {Lookup::missing};
    record = {static_cast<KeyState>(row.integer(0)), std::string(row.bytes(1)), row.integer(2), nullptr,
              std::string(row.bytes(5))};
    row_id = row.integer(3);
    expired = row.integer(4) <= now;
  }
  if (record.state == KeyState::running && !locks_.is_locked(record.owner)) record.state = KeyState::abandoned;
  const bool running = record.state == KeyState::running;
  if (expired && !running) {
    remove(key, record.owner);
    return {Lookup::missing};
  }
  record.bytes = running ? progress_of(record.owner, offset) : database_.read_blob({"keys", "answer", row_id});
  if (!record.bytes) return {Lookup::unavailable, {}, std::string(no_room_for_answer)};
  return {Lookup::found, std::move(record)};
}

SharedBytes KeyTable::progress_of(std::int64_t owner, std::uint64_t offset) {
  auto bytes = std::make_shared<Spool>();
  auto pieces = database_.query("SELECT start, bytes FROM progress WHERE owner = ? AND start >= ? ORDER BY start",
                                {owner, static_cast<std::int64_t>(offset)});
  for (bool has_room = true; has_room && pieces.next() && std::cmp_equal(pieces.integer(0), offset + bytes->size());)
    has_room = bytes->append(pieces.bytes(1));
  return bytes;
}

void KeyTable::append(const Claim& claim, std::uint64_t offset, std::string_view bytes) {
  if (bytes.empty() || !room_.takes_key()) return;
  database_.execute("INSERT OR IGNORE INTO progress VALUES (?, ?, ?)",
                    {claim.owner, static_cast<std::int64_t>(offset), bytes});
}

void KeyTable::finish(const Claim& claim, KeyState state, const Spool& bytes, std::int64_t now) {
  database_.execute("DELETE FROM progress WHERE owner = ?", {claim.owner});
  if (!room_.takes_answer(bytes.size()) || room_.used + bytes.size() > most_on_disk_) state = KeyState::too_large;
  const auto size = static_cast<std::int64_t>(state == KeyState::answered ? bytes.size() : 0);
  std::int64_t row_id = 0;
  if (auto row =
          database_.query("SELECT rowid FROM keys WHERE key = ? AND owner = ? AND state = 0", {claim.key, claim.owner});
      row.next())
    row_id = row.integer(0);
  if (row_id == 0) return;
  database_.execute("UPDATE keys SET state = ?, answer = zeroblob(?), expires_at = ? WHERE rowid = ?",
                    {static_cast<std::int64_t>(state), size, expiry(claim, now), row_id});
  if (size > 0) database_.write_blob({"keys", "answer", row_id}, bytes);
  room_.used += size;
}

void KeyTable::release(const Claim& claim) { remove(claim.key, claim.owner); }

Spent KeyTable::add_up(const Tally& tally, std::int64_t now) {
  database_.execute("DELETE FROM tallies WHERE expires_at <= ?", {now});
  const std::int64_t expires_at = now + tally.ttl / 1ms;
  if (const Spent& own = tally.spent; own != Spent{}) {
    database_.execute(
        "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
        "SET calls = max(calls, ?3), tokens = max(tokens, ?4), cost = max(cost, ?5)",
        {tally.name, tally.writer, own.calls, own.tokens, own.cost, expires_at});
  }
  // A job's tallies last as one. Those of a period end together anyway, and are left alone.
  database_.execute("UPDATE tallies SET expires_at = ?2 WHERE name = ?1 AND expires_at < ?2 - 1000",
                    {tally.name, expires_at});
  auto sums =
      database_.query("SELECT total(calls), total(tokens), total(cost) FROM tallies WHERE name = ?", {tally.name});
  sums.next();
  return {sums.integer(0), sums.integer(1), sums.real(2)};
}

std::vector<ListedKey> KeyTable::list(std::string_view id, std::int64_t now) {
  std::vector<ListedKey> keys;
  for (auto rows = database_.query("SELECT key, state, owner, expires_at FROM keys"); rows.next();) {
    ListedKey key{to_hex(rows.bytes(0)), static_cast<KeyState>(rows.integer(1)), rows.integer(2),
                  WallTime(rows.integer(3) * 1ms)};
    if (key.state == KeyState::running && !locks_.is_locked(key.owner)) key.state = KeyState::abandoned;
    if (key.hex.starts_with(id) && (key.state == KeyState::running || rows.integer(3) > now))
      keys.push_back(std::move(key));
  }
  return keys;
}

bool KeyTable::free(const ListedKey& key) {
  begin();
  database_.execute("DELETE FROM progress WHERE owner = ?", {key.owner});
  database_.execute("DELETE FROM keys WHERE owner = ?", {key.owner});
  const bool freed = database_.integer("SELECT changes()") > 0;
  commit();
  return freed;
}

void KeyTable::remove(std::string_view key, std::int64_t owner) {
  database_.execute("DELETE FROM keys WHERE key = ? AND owner = ?", {key, owner});
  database_.execute("DELETE FROM progress WHERE owner = ?", {owner});
}

/// A few with each batch of claims keeps up with them, and never holds the database for long.
void KeyTable::remove_expired(std::int64_t now) {
  const std::int64_t most = spare_disk_ < little_disk ? 16 : 1024;
  std::vector<std::pair<std::string, std::int64_t>> expired;
  for (auto rows = database_.query("SELECT key, owner, state FROM keys WHERE expires_at <= ? LIMIT ?", {now, most});
       rows.next();) {
    if (rows.integer(2) != 0 || !locks_.is_locked(rows.integer(1)))
      expired.emplace_back(rows.bytes(0), rows.integer(1));
  }
  for (const auto& [key, owner] : expired) remove(key, owner);
  if (!expired.empty()) measure();
}

}  // namespace backstop
