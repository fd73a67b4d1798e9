#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace backstop {

/// One SQLite connection. Every failure throws std::runtime_error.
class Database {
 public:
  using Parameter = std::variant<std::int64_t, std::string_view>;

  /// The rows of a statement. Text parameters must outlive it.
  class Rows {
   public:
    explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
    Rows(const Rows&) = delete;
    ~Rows();

    bool next();
    std::int64_t integer(int column) const;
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

  /// Undoes the open transaction, if an error has not done so already.
  void roll_back();

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace backstop
