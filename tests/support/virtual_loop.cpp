#include "tests/support/virtual_loop.hpp"

namespace backstop::test {
namespace {

Task<> nap(Duration time) { co_await sleep_for(time); }

}  // namespace

VirtualLoop::VirtualLoop(std::uint64_t seed) : Loop(seed, [this] { has_mail_ = true; }) { make_current(); }

VirtualLoop::~VirtualLoop() {
  mailbox()->close();
  cancel_tasks();
}

void VirtualLoop::run_out() {
  while (step()) {
  }
}

void VirtualLoop::pass(Duration time) { run(nap(time)); }

bool VirtualLoop::step() {
  if (std::exchange(has_mail_, false)) {
    mailbox()->run_jobs([this](const std::exception& error) { task_failed(error); });
  } else if (!has_ready_tasks()) {
    if (next_timer() == never) return false;
    now_ = std::max(now_, next_timer());
    fire_due_timers();
  }
  run_ready_tasks();
  if (!failure_.empty()) throw std::logic_error("a task failed: " + failure_);
  return true;
}

}  // namespace backstop::test
