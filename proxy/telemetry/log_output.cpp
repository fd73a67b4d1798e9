#include "proxy/telemetry/log_output.hpp"

#include <poll.h>

#include <thread>

#include "proxy/telemetry/terminal.hpp"
#include "text/byte_size.hpp"
#include "text/duration.hpp"

namespace backstop::log {
namespace {

constexpr std::size_t largest_backlog = 4 * mib;
constexpr Duration time_between_writes = 10ms;
constexpr Duration time_between_looks = 100ms;  // at a terminal that is taken
constexpr Duration longest_flush = 1s;

}  // namespace

Output::Output() {
  std::thread([this] { write_batches(); }).detach();
}

void Output::add(std::string_view line) {
  std::unique_lock lock(mutex_);
  if (backlog_.size() > largest_backlog) {
    ++dropped;
    return;
  }
  const bool writer_sleeps = backlog_.empty() && !writing_;
  backlog_ += line;
  lock.unlock();
  if (writer_sleeps) changed_.notify_all();
}

void Output::drain() {
  shares_terminal = false;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest_flush, [this] { return backlog_.empty() && !writing_; });
}

void Output::write_batches() {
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

void Output::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    pollfd output{descriptor, POLLOUT, 0};
    const auto written = ::write(output.fd, bytes.data(), bytes.size());
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && (errno != EAGAIN || ::poll(&output, 1, -1) < 0)) return;
  }
}

}  // namespace backstop::log
