#include "proxy/net/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <random>

#include "proxy/net/asio.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {

namespace {

std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

Task<> run_until_woken(Task<> main, Wakeup stop) {
  auto stopped = stop.wait();
  co_await either(main, stopped);
  if (main.done()) main.result();
  co_await stopped;
}

}  // namespace

EventLoop::EventLoop()
    : Loop(fresh_seed(), [this] { ring(); }),
      io_(std::make_shared<Io>()),
      turn_began_(std::chrono::steady_clock::now()) {
  make_current();
}

EventLoop::~EventLoop() {
  mailbox()->close();
  cancel_tasks();
}

void EventLoop::ring() {
  asio::post(io_->context, [this] { has_mail_ = true; });
}

void EventLoop::run_until_done(AnyTask& main) {
  const auto keep_waiting = asio::make_work_guard(io_->context);
  turn_began_ = std::chrono::steady_clock::now();
  io_->context.restart();
  main.start();
  for (run_ready_tasks(); !main.done(); run_ready_tasks()) {
    set_alarm();
    io_->context.run_one();
    io_->context.poll();  // the rest of what came together, so that their tasks take turns
    turn_began_ = std::chrono::steady_clock::now();
    fire_due_timers();
    if (std::exchange(has_mail_, false))
      mailbox()->run_jobs([this](const std::exception& error) { task_failed(error); });
  }
  cancel_tasks();
}

/// Most timers are cancelled long before they are due. Letting the alarm ring early saves a system call for each.
void EventLoop::set_alarm() {
  if (next_timer() >= alarm_time_) return;
  alarm_time_ = next_timer();
  io_->alarm.expires_at(alarm_time_);
  io_->alarm.async_wait([this](error_code cancelled) {
    if (!cancelled) alarm_time_ = never;
  });
}

Task<> until_readable(int descriptor) {
  const auto watched = std::make_shared<Watched<asio::posix::stream_descriptor>>();
  watched->handle.assign(descriptor);
  const OnExit leave_it_open([&] { watched->handle.release(); });
  co_await watched->readable();
}

void EventLoop::task_failed(const std::exception& error) { log::error("a task failed", {{"error", error.what()}}); }

LoopThread::LoopThread(std::function<Task<>()> main) {
  std::promise<void> started;
  auto start = started.get_future();
  thread_ = std::thread([this, started = std::move(started), main = std::move(main)]() mutable {
    std::optional<EventLoop> loop;
    try {
      loop.emplace();
    } catch (const std::exception&) {
      return started.set_exception(std::current_exception());
    }
    const Wakeup stop;
    mailbox_ = loop->mailbox();
    stop_ = [stop] { stop.wake(); };
    started.set_value();
    log::failure_of("a thread", [&] { loop->run(run_until_woken(main(), stop)); });
  });
  start.wait();
  if (!stop_) thread_.join();
  start.get();
}

LoopThread::~LoopThread() {
  stop_();
  thread_.join();
}

}  // namespace backstop
