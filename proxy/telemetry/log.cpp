#include "proxy/telemetry/log.hpp"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "policies/bounded_table.hpp"
#include "proxy/telemetry/terminal.hpp"
#include "text/byte_size.hpp"
#include "text/duration.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop::log {
namespace {

constexpr std::size_t largest_backlog = 4 * mib;
constexpr Duration time_between_writes = 10ms;
constexpr Duration time_between_looks = 100ms;  // at a terminal that is taken
constexpr Duration longest_flush = 1s;
constexpr Duration time_between_repeats = 1min;
constexpr std::size_t longest_value = 2048;

/// Collects lines for a thread that writes them in batches. spdlog's own async logger costs a wake-up and a write
/// for every line.
class BatchingSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  BatchingSink() {
    std::thread([this] { write_batches(); }).detach();
  }

  void drain() {
    shares_terminal = false;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, longest_flush, [this] { return backlog_.empty() && !writing_; });
  }

  std::atomic<int> descriptor = STDERR_FILENO;
  std::atomic<std::size_t> dropped = 0;
  std::atomic<bool> shares_terminal = false;

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (backlog_.size() > largest_backlog) {
      ++dropped;
      return;
    }
    if (backlog_.empty()) changed_.notify_all();
    line_.clear();
    formatter_->format(message, line_);
    backlog_.append(line_.data(), line_.size());
  }

  void flush_() override {}

  [[noreturn]] void write_batches() {
    for (std::string batch;; batch.clear()) {
      {
        std::unique_lock lock(mutex_);
        writing_ = false;
        changed_.notify_all();
        changed_.wait(lock, [this] { return !backlog_.empty(); });
        batch.swap(backlog_);
        writing_ = true;
      }
      while (shares_terminal && is_drawn_on(descriptor)) std::this_thread::sleep_for(time_between_looks);
      write_all(batch);
      std::this_thread::sleep_for(time_between_writes);
    }
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      pollfd output{descriptor, POLLOUT, 0};
      const auto written = ::write(output.fd, bytes.data(), bytes.size());
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
      if (written < 0 && (errno != EAGAIN || ::poll(&output, 1, -1) < 0)) return;
    }
  }

  spdlog::memory_buf_t line_;
  std::string backlog_;
  bool writing_ = false;
  std::condition_variable changed_;
};

struct State {
  std::shared_ptr<BatchingSink> sink = std::make_shared<BatchingSink>();
  spdlog::logger logger{"backstop", sink};
  std::atomic<bool> json = false;
  std::atomic<Calls> calls = Calls::all;
  std::mutex repeats_mutex;
  BoundedTable<std::optional<TimePoint>> last_warned{256};
};

/// Never destroyed, since its thread may be stuck in a write when the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                              spdlog::level::off};
  return levels.at(static_cast<std::size_t>(level));
}

/// Users' text stays on its line and inside its field.
void append_value(std::string& line, std::string_view value, bool always_quoted) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\' && c != '='; };
  if (!std::ranges::all_of(value, is_plain)) {
    line += json_quote(printable(value, longest_value));
  } else if (always_quoted) {
    line.append("\"").append(value).append("\"");
  } else {
    line += value;
  }
}

}  // namespace

void send_to(int descriptor) { state().sink->descriptor = descriptor; }

void configure(const Settings& settings) {
  State& log = state();
  log.json =
      settings.format == Format::json || (settings.format == Format::automatic && ::isatty(log.sink->descriptor) == 0);
  const bool shares_terminal = settings.shares_terminal && ::isatty(log.sink->descriptor) != 0;
  log.sink->shares_terminal = shares_terminal;
  log.calls = !settings.access                                    ? Calls::none
              : shares_terminal && settings.level != Level::debug ? Calls::troubled
                                                                  : Calls::all;
  log.logger.set_level(to_spdlog(settings.level));
  if (log.json) {
    log.logger.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
  } else {
    log.logger.set_pattern("%H:%M:%S.%e %-7l %v");
  }
}

bool wants(Level level) { return state().logger.should_log(to_spdlog(level)); }
Calls wanted_calls() { return wants(Level::info) ? state().calls.load() : Calls::none; }
bool is_json() { return state().json; }

void write(Level level, std::string_view message, Fields fields) {
  if (!wants(level)) return;
  const bool json = is_json();
  thread_local std::string line;
  line = json ? "\"msg\":" : message;
  if (json) append_value(line, message, true);
  for (const Field& field : fields) {
    if (field.value.empty()) continue;
    line.append(json ? ",\"" : " ").append(field.name).append(json ? "\":" : "=");
    if (field.verbatim) {
      line += field.value;
    } else {
      append_value(line, field.value, json);
    }
  }
  state().logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

void warn_rarely(std::string_view message, Fields fields) {
  const std::hash<std::string_view> hash;
  const TimePoint time = std::chrono::steady_clock::now();
  {
    const std::scoped_lock lock(state().repeats_mutex);
    auto& last = state().last_warned[hash(message) * 31 + (std::empty(fields) ? 0 : hash(fields.begin()->value))];
    if (last && time < *last + time_between_repeats) return;
    last = time;
  }
  warn(message, fields);
}

void flush() { state().sink->drain(); }

std::size_t dropped_lines() { return state().sink->dropped; }

}  // namespace backstop::log
