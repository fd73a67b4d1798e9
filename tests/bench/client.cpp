// Holds streams open. Usage: bench_client PORT STREAMS REQUEST_FILE SECONDS.
// It prints "open" once all are live, and SECONDS later the events that came meanwhile and their delays.
#include <fmt/core.h>

#include "policies/text/strings.hpp"
#include "proxy/net/dialer.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/settings/value.hpp"

namespace backstop::test {
namespace {

constexpr int opened_at_once = 16;

class Streams {
 public:
  Streams(std::uint16_t port, std::string request) : dialer_({"127.0.0.1", port}), request_(std::move(request)) {}

  Task<> run(int count, Duration length) {
    for (int begun = 0; live_ < count;) {
      for (; begun < std::min(count, live_ + opened_at_once); ++begun) Loop::current().spawn(follow());
      co_await sleep_for(1ms);
    }
    co_await sleep_for(500ms);
    say("open");
    delays_.clear();
    co_await sleep_for(length);
    std::ranges::sort(delays_);
    const auto percentile = [&](std::size_t p) {
      return delays_.empty() ? 0 : delays_[delays_.size() * p / 100] / 1us;
    };
    say(fmt::format(R"({{"live":{},"events":{},"p50":{},"p99":{}}})", live_, delays_.size(), percentile(50),
                    percentile(99)));
    co_await sleep_for(100ms);  // so that closing is no part of what is measured
  }

 private:
  static void say(std::string_view line) {
    fmt::print("{}\n", line);
    std::fflush(stdout);  // NOLINT(cert-err33-c)
  }

  Task<> follow() {
    Dialed dialed = co_await dialer_.dial();
    Stream& stream = *std::get<0>(dialed);
    co_await stream.write(request_);
    bool is_live = false;
    for (std::string bytes;; bytes.clear()) {
      co_await stream.readable();
      const Transfer got = stream.read(bytes, 64 * kib);
      if (got.status == Transfer::closed || got.status == Transfer::failed) break;
      for (auto rest = after(bytes, '@'); !rest.empty(); rest = after(rest, '@')) {
        delays_.push_back(std::chrono::steady_clock::now().time_since_epoch() -
                          Duration{parse_number<long>(before(rest, '"')).value_or(0)});
        live_ += std::exchange(is_live, true) ? 0 : 1;
      }
    }
    live_ -= is_live ? 1 : 0;
  }

  Dialer dialer_;
  std::string request_;
  int live_ = 0;
  std::vector<Duration> delays_;
};

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace backstop;
  if (argc != 5) return 2;
  EventLoop loop;
  test::Streams streams(parse_number<std::uint16_t>(argv[1]).value(), read_from_disk(argv[3], mib));
  loop.run(streams.run(parse_number<int>(argv[2]).value(), parse_count(argv[4], 1s).value()));
}
