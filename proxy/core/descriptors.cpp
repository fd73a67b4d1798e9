#include "proxy/core/descriptors.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <list>

#include "proxy/core/file_descriptor.hpp"

namespace backstop {
namespace {

constexpr long most_kept_back = 16;

struct IdleHolders {
  std::mutex mutex;
  std::list<Wakeup> waiting;
};

IdleHolders idle_holders;

}  // namespace

bool has_spare_descriptor() {
  // The system always gives the lowest number that is free.
  const FileDescriptor next(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!next) return errno != EMFILE;
  const long limit = ::sysconf(_SC_OPEN_MAX);
  return next.get() < limit - std::min(most_kept_back, limit / 8);
}

void ask_for_descriptors() {
  const std::scoped_lock lock(idle_holders.mutex);
  for (const Wakeup& holder : idle_holders.waiting) holder.wake();
}

Task<> until_descriptors_are_wanted() {
  std::unique_lock lock(idle_holders.mutex);
  const auto own = idle_holders.waiting.emplace(idle_holders.waiting.end());
  lock.unlock();
  const OnExit leave([&] {
    lock.lock();
    idle_holders.waiting.erase(own);
  });
  co_await own->wait();
}

}  // namespace backstop
