#pragma once

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "proxy/net/dialer.hpp"
#include "proxy/store/redis/redis_address.hpp"

namespace backstop::test {

/// A real redis-server on a free loopback port.
class RedisServer {
 public:
  RedisServer() {
    std::string shell = "sh";
    std::string option = "-c";
    std::string command = "exec redis-server --bind 127.0.0.1 --save '' --logfile /dev/null --port " +
                          std::to_string(address.seeds.front().port);
    std::array<char*, 4> arguments{shell.data(), option.data(), command.data()};
    if (::posix_spawnp(&pid_, "sh", nullptr, nullptr, arguments.data(), environ) != 0)
      throw std::runtime_error("no shell");
  }
  RedisServer(const RedisServer&) = delete;
  ~RedisServer() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  Task<> until_listening() const {
    Dialer dialer(address.seeds.front());
    for (const TimePoint limit = now() + 30s; now() < limit;) {
      const Dialed dialed = co_await dialer.dial();
      if (!std::holds_alternative<Failure>(dialed)) co_return;
      co_await sleep_for(10ms);
    }
    throw std::runtime_error("redis-server did not start");
  }

  const RedisAddress address{{listen_on({"127.0.0.1", 0}).endpoint}};

 private:
  pid_t pid_ = 0;
};

}  // namespace backstop::test
