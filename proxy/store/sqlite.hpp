#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>

#include "proxy/core/spool.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace backstop {

/// A failure that may pass by itself: the disk is full or failing, or another process holds the database.
struct PassingFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One SQLite connection. Every failure throws std::runtime_error.
class Database {
 public:
  using Parameter = std::variant<std::int64_t, double, std::string_view>;

  /// The rows of a statement. Text parameters must outlive it.
  class Rows {
   public:
    explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
    Rows(const Rows&) = delete;
    ~Rows();

    bool next();
    std::int64_t integer(int column) const;
    double real(int column) const;
    std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(const std::string& path);

  /// `sql` is prepared once and found again by its address, so pass a literal.
  Rows query(const char* sql, std::initializer_list<Parameter> parameters = {});
  void execute(const char* sql, std::initializer_list<Parameter> parameters = {});
  std::int64_t integer(const char* sql);
  void run_script(const char* sql);

  /// Where a blob is. It is read and written in pieces, so that a large one is never in memory.
  struct Cell {
    const char* table;
    const char* column;
    std::int64_t row;
  };
  /// Null if neither memory nor the disk has room for it.
  SharedBytes read_blob(const Cell& cell);
  /// The cell must hold a blob of that size already.
  void write_blob(const Cell& cell, const Spool& bytes);

  /// Undoes the open transaction, if an error has not done so already.
  void roll_back();

  /// Moves what it can of the log into the database, so that the log starts again.
  void checkpoint();

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace backstop
