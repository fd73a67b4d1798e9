#include "proxy/net/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <future>
#include <random>
#include <span>
#include <system_error>

#include "proxy/async/signal.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {

namespace {

std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot watch for events");
  return result;
}

void watch(int poller, int descriptor, std::uint32_t events, void* tag) {
  epoll_event wanted{events | EPOLLET, {tag}};
  checked(::epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &wanted));
}

void note_events(Watched& watched, std::uint32_t events) {
  watched.has_ended = watched.has_ended || (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  if (watched.has_ended || (events & EPOLLIN) != 0) watched.input.set();
  if (!watched.output.ready && (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0) watched.output.set();
}

Task<> run_until_woken(Task<> main, Wakeup stop) {
  auto stopped = stop.wait();
  co_await either(main, stopped);
  if (main.done()) main.result();
  co_await stopped;
}

}  // namespace

Watched::Watched(FileDescriptor descriptor)
    : descriptor_(std::move(descriptor)), poller_(EventLoop::current().poller_.get()) {
  watch(poller_, get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP, this);
}

// Closing alone would not do while a child process that is being started still has a copy.
Watched::~Watched() { ::epoll_ctl(poller_, EPOLL_CTL_DEL, get(), nullptr); }

EventLoop::EventLoop()
    : Loop(fresh_seed(), [this] { ring(); }),
      poller_(checked(::epoll_create1(EPOLL_CLOEXEC))),
      bell_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))),
      alarm_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC))),
      turn_began_(std::chrono::steady_clock::now()) {
  watch(poller_.get(), bell_.get(), EPOLLIN, &bell_);
  watch(poller_.get(), alarm_.get(), EPOLLIN, &alarm_);
  make_current();
}

EventLoop::~EventLoop() {
  mailbox()->close();
  cancel_tasks();
}

void EventLoop::ring() {
  if (is_current()) {
    has_mail_ = true;
  } else {
    ::eventfd_write(bell_.get(), 1);
  }
}

void EventLoop::run_until_done(AnyTask& main) {
  turn_began_ = std::chrono::steady_clock::now();
  main.start();
  for (run_ready_tasks(); !main.done(); run_ready_tasks()) {
    poll();
    fire_due_timers();
    if (std::exchange(has_mail_, false)) mailbox()->run_jobs();
  }
  cancel_tasks();
}

/// It only queues tasks, so no descriptor can close while its event is still to be noted.
void EventLoop::poll() {
  std::array<epoll_event, 256> events;  // NOLINT(*-member-init)
  const int count = ::epoll_wait(poller_.get(), events.data(), events.size(), set_alarm());
  turn_began_ = std::chrono::steady_clock::now();
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    if (event.data.ptr == &bell_) {
      has_mail_ = true;
    } else if (event.data.ptr == &alarm_) {
      alarm_time_ = never;
    } else {
      note_events(*static_cast<Watched*>(event.data.ptr), event.events);
    }
  }
  put_off_.clear_and_dispose([](Readiness* readiness) { readiness->set(); });
}

/// Gives the poll's timeout: none, or 0 if there is work already.
int EventLoop::set_alarm() {
  const TimePoint due = next_timer();
  if (has_mail_ || !put_off_.empty() || due <= now()) return 0;
  // Most timers are cancelled long before they are due. Letting the alarm ring early saves a system call for each.
  if (due >= alarm_time_) return -1;
  alarm_time_ = due;
  const itimerspec setting{{}, {due.time_since_epoch() / 1s, (due.time_since_epoch() % 1s).count()}};
  ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  return -1;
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
