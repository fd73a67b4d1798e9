#include "proxy/telemetry/log.hpp"

#include <unistd.h>

#include "policies/bounded_table.hpp"
#include "proxy/telemetry/log_line.hpp"
#include "proxy/telemetry/log_output.hpp"
#include "text/duration.hpp"

namespace backstop::log {
namespace {

constexpr Duration time_between_repeats = 1min;

struct State {
  Output output;
  std::atomic<Level> level = Level::info;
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

}  // namespace

void send_to(int descriptor) { state().output.descriptor = descriptor; }

void configure(const Settings& settings) {
  State& log = state();
  const bool is_terminal = ::isatty(log.output.descriptor) != 0;
  const bool shares_terminal = settings.shares_terminal && is_terminal;
  log.json = settings.format == Format::json || (settings.format == Format::automatic && !is_terminal);
  log.output.shares_terminal = shares_terminal;
  log.calls = !settings.access                                    ? Calls::none
              : shares_terminal && settings.level != Level::debug ? Calls::troubled
                                                                  : Calls::all;
  log.level = settings.level;
}

bool wants(Level level) { return level >= state().level; }
Calls wanted_calls() { return wants(Level::info) ? state().calls.load() : Calls::none; }
bool is_json() { return state().json; }

void write(Line& line) { state().output.add(line.finish()); }

void write(Level level, std::string_view message, Fields fields) {
  if (!wants(level)) return;
  Line line(level, message);
  for (const auto& [name, value, is_verbatim] : fields)
    is_verbatim ? line.verbatim(name, value) : line.text(name, value);
  write(line);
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

void flush() { state().output.drain(); }

std::size_t dropped_lines() { return state().output.dropped; }

}  // namespace backstop::log
