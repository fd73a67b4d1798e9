#include "proxy/pipeline/attempt/auth/credential_cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace backstop {
namespace {

constexpr Duration earliest_renewal = 5min;  // before a credential's end
constexpr Duration rest_after_failure = 1s;
constexpr Duration wait_for_fresher = 1s;

/// An upstream that refuses every credential must not make each call fetch one.
constexpr Duration time_for_each_refusal = 5s;
constexpr int refusals_at_once = 3;

}  // namespace

Task<CredentialCache::Found> CredentialCache::get(TimePoint limit, const Credential* refused) {
  std::unique_lock lock(mutex_);
  const WallTime wall = Loop::current().wall_now();
  if (latest_.credential && wall >= latest_.credential->expires) latest_.credential.reset();
  const bool is_refused = refused != nullptr && latest_.credential && refused->is_same_as(*latest_.credential);
  const bool is_due = !latest_.credential || wall >= renew_at_;
  if (!is_due && !is_refused) co_return latest_;

  const bool has_failed = !latest_.error.empty();
  const bool rests = has_failed && now() < last_fetch_ + rest_after_failure;
  const bool starts = !fetching_since_ && ((is_due && !rests) || (is_refused && may_fetch_for_refusal()));
  if (starts) fetching_since_ = last_fetch_ = now();
  if (!fetching_since_) co_return latest_;

  // One with no end of its own may well have met it during a long pause in the calls.
  const bool is_stale = !has_failed && wall >= renew_at_ + every_;
  const Duration wait = !latest_.credential || is_refused ? patience : is_stale ? wait_for_fresher : 0s;
  limit = std::min(limit, *fetching_since_ + wait);
  Task<> fetched = now() < limit ? waiting_.emplace_back().wait() : Task<>();
  lock.unlock();
  if (starts) start_fetch(wall);
  if (fetched) co_await done_by(fetched, limit);

  lock.lock();
  if (latest_.credential || !fetching_since_) co_return latest_;
  co_return Found{nullptr, has_failed ? latest_.error : "its source has not responded yet"};
}

bool CredentialCache::may_fetch_for_refusal() {
  const TimePoint paid_off = std::max(refusals_paid_off_, now()) + time_for_each_refusal;
  if (paid_off > now() + refusals_at_once * time_for_each_refusal) return false;
  refusals_paid_off_ = paid_off;
  return true;
}

void CredentialCache::start_fetch(WallTime began) {
  const auto fetch = [self = shared_from_this(), began] {
    Found found;
    try {
      found.credential = std::make_shared<Credential>(self->source_.fetch(began));
      if (found.credential->expires <= began)
        found = {nullptr, "its source gave one that has expired: check this machine's clock"};
    } catch (const std::exception& error) {
      found.error = error.what();
    }
    self->finish_fetch(std::move(found), began);
  };
  try {
    run_(fetch);
  } catch (const std::exception& error) {
    finish_fetch({nullptr, fmt::format("no thread could be started to fetch it: {}", error.what())}, began);
  }
}

void CredentialCache::finish_fetch(Found found, WallTime began) {
  const std::scoped_lock lock(mutex_);
  latest_.error = std::move(found.error);
  if (found.credential) {
    const WallTime end = found.credential->expires;
    renew_at_ = end == WallTime::max() ? began + every_ : end - std::min(earliest_renewal, (end - began) / 2);
    latest_.credential = std::move(found.credential);
  }
  fetching_since_.reset();
  for (const Wakeup& waiter : std::exchange(waiting_, {})) waiter.wake();
}

void CredentialTable::use(SourceFactory sources, CredentialCache::Runner run) {
  sources_ = std::move(sources);
  run_ = std::move(run);
}

std::shared_ptr<CredentialCache> CredentialTable::cache_of(const Auth& auth) {
  const std::string name =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", static_cast<int>(auth.type), auth.machine_identity, auth.profile,
                  auth.scope, auth.every.count(), auth.folder, fmt::join(auth.run, std::string(1, '\0')));
  const std::scoped_lock lock(mutex_);
  auto& cache = caches_[name];
  if (!cache) cache = std::make_shared<CredentialCache>(sources_(auth), auth.every, run_);
  return cache;
}

}  // namespace backstop
