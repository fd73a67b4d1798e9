// The benchmark's load. Usage: bench_client MODE PORT CONNECTIONS REQUESTS [CA_FILE], with TLS if that is given.
// REQUESTS is a file of records, which are sent in turn, each with a trace id of its own.
// It opens its connections, and then answers each line of its input with a line of JSON.
//
//   calls, keyed  Sends requests on each connection, over and over, for the milliseconds that the line gives.
//   streams       Holds a stream on each, and tells of the events since the line before.
//   burst         Begins a stream on each at once, and tells how long their first events took.
//   cold          Only then opens them, makes a call on each, and tells how long those took.

#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <iostream>

#include "proxy/http/reader.hpp"
#include "proxy/net/dialer.hpp"
#include "proxy/settings/value.hpp"
#include "tests/bench/records.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

constexpr std::size_t opened_at_once = 16;

/// The loop's own clock stands still during a turn.
Duration exact_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

class Load {
 public:
  Load(std::string mode, std::uint16_t port, std::vector<std::string> requests, const std::string& roots)
      : mode_(std::move(mode)), dialer_({"127.0.0.1", port}), requests_(std::move(requests)) {
    if (!roots.empty()) tls_.emplace("localhost", ClientPems{roots});
  }

  Task<> run(std::size_t count) {
    while (mode_ != "cold" && links_.size() < count) {
      Link& link = co_await connect();
      if (mode_ == "streams") Loop::current().spawn(follow(link));
      while (mode_ == "streams" && live_ + (links_.size() == count ? 0 : opened_at_once) < links_.size())
        co_await sleep_for(1ms);
    }
    for (std::string line;; report()) {
      co_await until_readable(STDIN_FILENO);
      if (!std::getline(std::cin, line)) co_return;
      if (mode_ == "burst") co_await burst();
      if (mode_ == "cold") co_await call_from_cold(count);
      if (mode_ == "calls" || mode_ == "keyed") co_await call_until(now() + parse_count(line, 1ms).value());
    }
  }

 private:
  struct Link {
    explicit Link(std::unique_ptr<Stream> connected) : stream(std::move(connected)) {}

    std::unique_ptr<Stream> stream;
    MessageReader reader{*stream};
  };

  Task<std::reference_wrapper<Link>> connect() {
    Dialed dialed = co_await dialer_.dial();
    Link& link = links_.emplace_back(std::get<0>(std::move(dialed)));
    if (tls_) co_await tls_->secure(*link.stream);
    co_return std::ref(link);
  }

  Task<> call_from_cold(std::size_t count) {
    std::vector<Task<>> callers(count);
    for (Task<>& caller : callers) (caller = connect_and_call(exact_time())).start();
    for (Task<>& caller : callers) co_await caller;
  }

  Task<> connect_and_call(Duration began) {
    Link& link = co_await connect();
    co_await call(link, began);
  }

  void report() {
    std::ranges::sort(times_);
    const auto percentile = [&](std::size_t p) {
      return times_.empty() ? 0 : to_seconds(times_[times_.size() * p / 100]) * 1e6;
    };
    std::cout << fmt::format(R"({{"count":{},"live":{},"p50":{},"p99":{}}})", times_.size(), live_, percentile(50),
                             percentile(99))
              << std::endl;
    times_.clear();
  }

  Task<> send(Link& link) {
    const std::string_view request = requests_[sent_++ % requests_.size()];
    const std::size_t first_line = request.find('\n') + 1;
    const std::uint64_t id = Loop::current().random_bits() | 1U;
    std::string own = fmt::format("traceparent: 00-{0:016x}{0:016x}-{0:016x}-01\r\n", id);
    if (mode_ == "keyed") own += fmt::format("Idempotency-Key: {}\r\n", id);
    co_await link.stream->write(request.substr(0, first_line), own, request.substr(first_line));
    const auto head = co_await link.reader.read_head(Parser::Expect::response, 64 * kib);
    if (const int status = std::get<Head>(head).status; status != 200)
      throw std::runtime_error(fmt::format("a call got {}", status));
  }

  Task<> call_until(TimePoint end) {
    std::vector<Task<>> callers;
    for (Link& link : links_) callers.emplace_back(keep_calling(link, end)).start();
    for (Task<>& caller : callers) co_await caller;
  }

  Task<> keep_calling(Link& link, TimePoint end) {
    do {
      co_await call(link, exact_time());
    } while (now() < end);
  }

  Task<> call(Link& link, Duration began) {
    co_await send(link);
    Progress progress;
    for (std::string body; progress.goes_on();) progress = co_await link.reader.read_body(body);
    if (progress.flow != Progress::end) std::abort();
    times_.push_back(exact_time() - began);
  }

  Task<> burst() {
    burst_began_ = exact_time();
    for (Link& link : links_) Loop::current().spawn(follow(link));
    while (live_ < links_.size()) co_await sleep_for(1ms);
  }

  Task<> follow(Link& link) {
    co_await send(link);
    bool is_live = false;
    for (std::string bytes;; bytes.clear()) {
      const Progress progress = co_await link.reader.read_body(bytes);
      if (!progress.goes_on()) break;
      for (auto at = bytes.find("@t"); at != std::string::npos; at = bytes.find("@t", at + 1)) {
        const Duration sent{
            parse_number<long>(std::string_view(bytes).substr(at + 2, time_mark.size() - 2)).value_or(0)};
        if (!burst_began_ || !is_live) times_.push_back(exact_time() - burst_began_.value_or(sent));
        live_ += std::exchange(is_live, true) ? 0 : 1;
      }
    }
    live_ -= is_live ? 1 : 0;
  }

  std::string mode_;
  Dialer dialer_;
  std::optional<TlsClient> tls_;
  std::vector<std::string> requests_;
  std::size_t sent_ = 0;
  std::deque<Link> links_;
  std::size_t live_ = 0;
  std::optional<Duration> burst_began_;
  std::vector<Duration> times_;
};

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace backstop;
  if (argc < 5) return 2;
  EventLoop loop;
  test::Load load(argv[1], parse_number<std::uint16_t>(argv[2]).value(), test::records_in(argv[4]),
                  argc > 5 ? read_from_disk(argv[5], mib) : "");
  loop.run(load.run(parse_number<std::size_t>(argv[3]).value()));
}
