#include "proxy/store/sqlite.hpp"

#include <sqlite3.h>

#include <stdexcept>

namespace backstop {
namespace {

constexpr int longest_wait_for_other_processes_ms = 2000;

void check(sqlite3* connection, int result) {
  if (result == SQLITE_FULL || result == SQLITE_IOERR || result == SQLITE_BUSY ||
      (result == SQLITE_CANTOPEN && sqlite3_system_errno(connection) == ENOSPC))
    throw PassingFailure(sqlite3_errmsg(connection));
  if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
    throw std::runtime_error(sqlite3_errmsg(connection));
}

int bind(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<std::int64_t>(&parameter)) return sqlite3_bind_int64(statement, index, *number);
  if (const auto* real = std::get_if<double>(&parameter)) return sqlite3_bind_double(statement, index, *real);
  const auto bytes = std::get<std::string_view>(parameter);
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(), SQLITE_STATIC);
}

constexpr std::uint64_t blob_piece = 64 * kib;

auto open_blob(sqlite3* connection, const Database::Cell& cell, bool to_write) {
  sqlite3_blob* blob = nullptr;
  check(connection, sqlite3_blob_open(connection, "main", cell.table, cell.column, cell.row, to_write ? 1 : 0, &blob));
  return std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)>(blob, sqlite3_blob_close);
}

}  // namespace

Database::Rows::~Rows() { sqlite3_reset(statement_); }

bool Database::Rows::next() {
  const int result = sqlite3_step(statement_);
  check(sqlite3_db_handle(statement_), result);
  return result == SQLITE_ROW;
}

std::int64_t Database::Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

double Database::Rows::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Database::Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(opened, result);
  sqlite3_busy_timeout(opened, longest_wait_for_other_processes_ms);
}

Database::Rows Database::query(const char* sql, std::initializer_list<Parameter> parameters) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    check(connection_.get(),
          sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr));
    found = statements_.try_emplace(sql, prepared, sqlite3_finalize).first;
  }
  int index = 0;
  for (const Parameter& parameter : parameters) check(connection_.get(), bind(found->second.get(), ++index, parameter));
  return Rows(found->second.get());
}

void Database::execute(const char* sql, std::initializer_list<Parameter> parameters) { query(sql, parameters).next(); }

std::int64_t Database::integer(const char* sql) {
  auto rows = query(sql);
  return rows.next() ? rows.integer(0) : 0;
}

void Database::run_script(const char* sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

SharedBytes Database::read_blob(const Cell& cell) {
  const auto blob = open_blob(connection_.get(), cell, false);
  const auto size = static_cast<std::uint64_t>(sqlite3_blob_bytes(blob.get()));
  auto bytes = std::make_shared<Spool>();
  for (std::string piece; bytes->size() < size;) {
    piece.resize(std::min(blob_piece, size - bytes->size()));
    check(connection_.get(),
          sqlite3_blob_read(blob.get(), piece.data(), static_cast<int>(piece.size()), static_cast<int>(bytes->size())));
    if (!bytes->append(piece)) return nullptr;
  }
  return bytes;
}

void Database::write_blob(const Cell& cell, const Spool& bytes) {
  const auto blob = open_blob(connection_.get(), cell, true);
  for (std::uint64_t at = 0; at < bytes.size(); at += blob_piece) {
    const std::string piece = bytes.text(at, blob_piece);
    check(connection_.get(),
          sqlite3_blob_write(blob.get(), piece.data(), static_cast<int>(piece.size()), static_cast<int>(at)));
  }
}

void Database::checkpoint() { sqlite3_wal_checkpoint(connection_.get(), nullptr); }

void Database::roll_back() { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

}  // namespace backstop
