#include "proxy/store/owner_locks.hpp"

#include <fcntl.h>

#include <limits>
#include <system_error>

namespace backstop {
namespace {

constexpr std::int64_t neighbourhood = 1024;

struct flock range_of(std::int64_t start, std::int64_t length, short type) {
  struct flock range {};  // whose members are in another order on each system
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return range;
}

}  // namespace

void OwnerLocks::lock(std::int64_t owner) {
  auto byte = range_of(owner, 1, F_WRLCK);
  if (::fcntl(holder_.get(), F_OFD_SETLK, &byte) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot lock a claim");
  living_.insert(owner);
}

void OwnerLocks::unlock(std::int64_t owner) {
  if (!living_.contains(owner)) return;
  auto byte = range_of(owner, 1, F_UNLCK);
  ::fcntl(holder_.get(), F_OFD_SETLK, &byte);
  retire(owner);
}

void OwnerLocks::retire(std::int64_t owner) {
  if (living_.erase(owner) == 0) return;
  const std::int64_t first = owner - owner % neighbourhood;
  if (const auto next = living_.lower_bound(first); next != living_.end() && *next - first < neighbourhood) return;
  auto all = range_of(first, neighbourhood, F_UNLCK);
  ::fcntl(holder_.get(), F_OFD_SETLK, &all);
}

bool OwnerLocks::is_locked(std::int64_t owner) const {
  auto byte = range_of(owner, 1, F_WRLCK);
  return ::fcntl(observer_.get(), F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
}

void OwnerLocks::set_exclusive(bool exclusive) {
  constexpr std::int64_t past_every_owner = std::numeric_limits<std::int64_t>::max() - 1;
  auto byte = range_of(past_every_owner, 1, exclusive ? F_WRLCK : F_UNLCK);
  ::fcntl(holder_.get(), F_OFD_SETLKW, &byte);
}

}  // namespace backstop
