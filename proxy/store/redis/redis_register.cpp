#include <stdexcept>

#include "proxy/store/key_register.hpp"
#include "proxy/store/redis/redis_records.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

RedisReply checked(RedisReply reply) {
  if (!reply.error.empty()) throw std::runtime_error("cannot use Redis: " + reply.error);
  return reply;
}

class RedisRegister final : public KeyRegister {
 public:
  explicit RedisRegister(const RedisAddress& address) : client_(address) {}

  Task<std::vector<ListedKey>> list(std::string id) override {
    std::string unknown = co_await client_.until_known();
    checked({.error = std::move(unknown)});
    std::map<std::string, ListedKey> found;  // a scan may give a key twice
    const std::vector<Endpoint> primaries = client_.map().primaries();
    for (const Endpoint& node : primaries) {
      std::string cursor = "0";
      do {
        const auto link = client_.link_to(node);
        auto scanning = link->send({{"SCAN", cursor, "MATCH", record_name(id + "*"), "COUNT", "1000"}});
        const RedisReply page = checked(co_await scanning);
        cursor = page.elements.at(0).text;
        co_await describe(page.elements.at(1).elements, found);
      } while (cursor != "0");
    }
    std::vector<ListedKey> keys;
    keys.reserve(found.size());
    for (auto& [name, key] : found) keys.push_back(std::move(key));
    co_return std::move(keys);
  }

  Task<bool> release(ListedKey key) override {
    auto freeing = run_on_record(client_, "free", record_name(key.hex), key.owner);
    co_return checked(co_await freeing).text == "1";
  }

 private:
  Task<> describe(const std::vector<RedisReply>& names, std::map<std::string, ListedKey>& found) {
    std::vector<Task<RedisReply>> asked;
    for (const RedisReply& name : names) asked.emplace_back(run_on_record(client_, "describe", name.text, 0)).start();
    for (std::size_t i = 0; i < names.size(); ++i) {
      const RedisReply reply = checked(co_await asked[i]);
      if (reply.elements.empty()) continue;  // it has just expired
      const auto number = [&](std::size_t field) {
        return parse_number<std::int64_t>(reply.elements.at(field).text).value_or(0);
      };
      found[names[i].text] = {std::string(before(after(names[i].text, '{'), '}')), static_cast<KeyState>(number(0)),
                              number(1), Loop::current().wall_now() + number(2) * 1ms};
    }
  }

  RedisClient client_;
};

}  // namespace

std::unique_ptr<KeyRegister> redis_register(const RedisAddress& address) {
  return std::make_unique<RedisRegister>(address);
}

}  // namespace backstop
