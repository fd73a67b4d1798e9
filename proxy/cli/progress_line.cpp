#include "proxy/cli/progress_line.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "policies/spend/prices.hpp"
#include "proxy/telemetry/terminal.hpp"

namespace backstop {
namespace {

constexpr Duration time_between_draws = 250ms;
constexpr Duration time_between_lines = 10s;
constexpr Duration time_for_a_rate = 10s;

constexpr std::string_view save_cursor = "\0337";
constexpr std::string_view restore_cursor = "\0338";

bool is_screen() { return ::isatty(STDERR_FILENO) != 0 && process_variable("TERM") != "dumb"; }

/// In one piece, which the command's own output cannot split.
void put_on_stderr(std::string_view bytes) { std::ignore = ::write(STDERR_FILENO, bytes.data(), bytes.size()); }

}  // namespace

Duration ProgressLine::update() {
  const TimePoint time = std::chrono::steady_clock::now();
  const TimePoint due = samples_.back().time + (is_screen() ? time_between_draws : time_between_lines);
  if (time < due) return due - time;

  const Server::Activity activity = server_.activity();
  std::string text = text_of(activity, time);
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  // Before its first call, a program may not have begun to draw yet.
  const bool has_calls = activity.ended.calls + activity.running + activity.waiting > 0;
  if (!is_screen()) {
    put_on_stderr(text + "\n");
  } else if (has_calls && !is_drawn_on(STDERR_FILENO) && (foreground <= 0 || foreground == ::getpgrp())) {
    draw(std::move(text));
  } else {
    hide();
  }
  return 0s;
}

std::string ProgressLine::text_of(const Server::Activity& activity, TimePoint time) {
  const Totals& ended = activity.ended;
  while (samples_.size() > 1 && samples_[1].time <= time - time_for_a_rate) samples_.pop_front();
  const double rate =
      static_cast<double>(ended.calls - samples_.front().calls) / to_seconds(time - samples_.front().time);
  samples_.push_back({time, ended.calls});
  return fmt::format("{} done, {} under way, {} waiting, {} failed, {} tokens{}, {:.1f}/s",
                     ended.calls - ended.failures, activity.running, activity.waiting, ended.failures,
                     ended.tokens.input + ended.tokens.output + ended.estimated_tokens,
                     ended.priced_attempts > 0 ? ", cost " + format_cost(ended.cost) : "", rate);
}

void ProgressLine::draw(std::string text) {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  if (size.ws_row < 2 || size.ws_col < 2) size = {24, 80};
  text.resize(std::min<std::size_t>(text.size(), size.ws_col - 1));

  std::string bytes;
  if (size.ws_row != rows_) {
    hide();
    // Down and up again scrolls the screen if the cursor is on its last row. Then only the rows above may scroll.
    bytes = fmt::format("\033D\033[A{}\033[1;{}r{}", save_cursor, size.ws_row - 1, restore_cursor);
    rows_ = size.ws_row;
  }
  put_on_stderr(
      fmt::format("{}{}\033[{};1H\033[0;7m{}\033[0m\033[K{}", bytes, save_cursor, rows_, text, restore_cursor));
}

void ProgressLine::hide() {
  if (rows_ > 0)
    put_on_stderr(fmt::format("{}\033[r\033[{};1H\033[K{}", save_cursor, std::exchange(rows_, 0), restore_cursor));
}

}  // namespace backstop
