#include <fmt/format.h>

#include "proxy/async/loop.hpp"
#include "proxy/store/key_register.hpp"
#include "proxy/store/key_table.hpp"

namespace backstop {
namespace {

class SqliteRegister final : public KeyRegister {
 public:
  explicit SqliteRegister(const std::filesystem::path& directory) : table_(directory, 0) {}

  Task<std::vector<ListedKey>> list(std::string id) override {
    co_return table_.list(id, Loop::current().wall_now().time_since_epoch() / 1ms);
  }

  Task<bool> release(ListedKey key) override { co_return table_.free(key); }

 private:
  KeyTable table_;
};

}  // namespace

std::unique_ptr<KeyRegister> sqlite_register(const std::filesystem::path& directory) {
  if (!std::filesystem::exists(directory / "keys.db")) {
    throw std::runtime_error(fmt::format("there is no store in {}: give the --config and --data-dir that the proxy has",
                                         directory.string()));
  }
  return std::make_unique<SqliteRegister>(directory);
}

}  // namespace backstop
