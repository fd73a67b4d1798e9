#include "proxy/telemetry/log_line.hpp"

#include <fmt/chrono.h>

#include <array>
#include <ctime>

#include "text/duration.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop::log {
namespace {

constexpr std::size_t longest_value = 2048;
constexpr std::array<std::string_view, 4> level_names{"debug", "info", "warning", "error"};

constexpr auto needs_quotes = [] {
  std::array<bool, 256> needs{};
  for (int c = 0; c < 256; ++c) needs.at(c) = c <= ' ' || c > '~' || c == '"' || c == '\\' || c == '=';
  return needs;
}();

thread_local std::string line_buffer;

/// To the millisecond: in UTC for a program, and in local time for a person.
std::string_view time_stamp(bool json) {
  thread_local std::string stamp;
  thread_local std::pair<std::time_t, bool> made_for;
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  const std::time_t second = time / 1s;
  if (made_for != std::pair{second, json}) {
    made_for = {second, json};
    std::tm parts{};
    (json ? ::gmtime_r : ::localtime_r)(&second, &parts);
    stamp = json ? fmt::format("{:%FT%T}.000", parts) : fmt::format("{:%T}.000", parts);
  }
  auto milliseconds = time % 1s / 1ms;
  for (auto digit = stamp.rbegin(); *digit != '.'; ++digit, milliseconds /= 10)
    *digit = static_cast<char>('0' + milliseconds % 10);
  return stamp;
}

}  // namespace

Line::Line(Level level, std::string_view message) : bytes_(line_buffer) {
  const std::string_view level_name = level_names.at(static_cast<std::size_t>(level));
  if (!is_json_) {
    append(fmt::format("{} {:7} {}", time_stamp(false), level_name, message));
    return;
  }
  append(R"({"time":")");
  append(time_stamp(true));
  append(R"(Z","level":")");
  append(level_name);
  append(R"(","msg":)");
  append_text(message);
}

void Line::append_text(std::string_view value) {
  if (has_byte(value, [](unsigned char c) { return needs_quotes[c]; }))
    return append(json_quote(printable(value, longest_value)));
  if (is_json_) append("\"");
  append(value);
  if (is_json_) append("\"");
}

void Line::grow(std::size_t size) {
  const auto used = static_cast<std::size_t>(end_ - bytes_.data());
  bytes_.resize(2 * (used + size));
  end_ = bytes_.data() + used;
  limit_ = bytes_.data() + bytes_.size();
}

std::string_view Line::finish() {
  is_json_ ? append("}\n") : append("\n");
  return {bytes_.data(), end_};
}

}  // namespace backstop::log
