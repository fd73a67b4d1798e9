#include "proxy/net/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <random>

#include "proxy/async/signal.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace asio = boost::asio;

namespace {

/// An alarm that is this late shows that the process was paused: stopped, frozen or starved.
constexpr Duration shortest_pause = 50ms;
constexpr Duration time_to_catch_up = 100ms;

std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

Task<> stop_after(AnyTask& main, asio::io_context& io) {
  co_await done_by(main, never);
  io.stop();
}

Task<> run_until_woken(Task<> main, Wakeup stop) {
  auto stopped = stop.wait();
  co_await either(main, stopped);
  if (main.done()) main.result();
  co_await stopped;
}

}  // namespace

struct EventLoop::Asio {
  // Only post() is called from other threads, so the reactor needs no locks.
  asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::steady_timer alarm{io};
  TimePoint alarm_time = never;
  bool settling_soon = false;
  bool is_catching_up = false;
  TimePoint caught_up_at;
};

EventLoop::EventLoop()
    : Loop(fresh_seed(),
           [this] {
             asio::post(io(), [this] {
               mailbox()->run_jobs();
               settle();
             });
           }),
      asio_(std::make_unique<Asio>()) {
  make_current();
}

EventLoop::~EventLoop() {
  mailbox()->close();
  cancel_tasks();
}

asio::io_context& EventLoop::io() { return asio_->io; }

void EventLoop::run_until_done(AnyTask& main) {
  const auto keep_running = asio::make_work_guard(io());
  io().restart();
  spawn(stop_after(main, io()));
  settle();
  io().run();
  cancel_tasks();
}

void EventLoop::settle_soon() {
  if (std::exchange(asio_->settling_soon, true)) return;
  asio::post(io(), [this] {
    asio_->settling_soon = false;
    settle();
  });
}

/// Answers may have come in time, and be waiting in their sockets. They are read before any timer fires.
void EventLoop::allow_for_pause() {
  if (asio_->is_catching_up || asio_->alarm_time == never || now() < asio_->alarm_time + shortest_pause) return;
  asio_->is_catching_up = true;  // until the timers have fired, or a loop that is always late would fire none
  asio_->caught_up_at = now() + time_to_catch_up;
  hold_timers_until(asio_->caught_up_at);
}

void EventLoop::settle() {
  allow_for_pause();
  run_ready_tasks();
  // Most timers are cancelled long before they are due. Letting the alarm ring early saves a system call for each.
  if (next_timer() >= asio_->alarm_time) return;
  asio_->alarm_time = next_timer();
  asio_->alarm.expires_at(asio_->alarm_time);
  asio_->alarm.async_wait([this](boost::system::error_code cancelled) {
    if (cancelled) return;
    allow_for_pause();
    asio_->is_catching_up = now() < asio_->caught_up_at;
    asio_->alarm_time = never;
    fire_timers();
    settle();
  });
}

void EventLoop::task_failed(const std::exception& error) { log::error("a task failed", {{"error", error.what()}}); }

LoopThread::LoopThread(std::function<Task<>()> main) {
  std::promise<void> started;
  auto start = started.get_future();
  thread_ = std::thread([this, started = std::move(started), main = std::move(main)]() mutable {
    EventLoop loop;
    const Wakeup stop;
    mailbox_ = loop.mailbox();
    stop_ = [stop] { stop.wake(); };
    started.set_value();
    loop.run(run_until_woken(main(), stop));
  });
  start.wait();
}

LoopThread::~LoopThread() {
  stop_();
  thread_.join();
}

}  // namespace backstop
