#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "proxy/async/signal.hpp"
#include "proxy/core/credential.hpp"

namespace backstop {

/// One source's latest credential, for all calls and workers. It is fetched only while calls ask for it.
class CredentialCache : public std::enable_shared_from_this<CredentialCache> {
 public:
  /// How long after a fetch began calls still wait for it. It goes on, for later calls.
  static constexpr Duration patience = 8s;

  struct Found {
    std::shared_ptr<const Credential> credential;
    std::string error;  // where there is none
  };

  /// Runs a job that blocks, or throws.
  using Runner = std::function<void(const std::function<void()>&)>;

  /// A credential with no end is fetched again after `every`.
  CredentialCache(CredentialSource source, Duration every, Runner run)
      : source_(std::move(source)), every_(every), run_(std::move(run)) {}

  const std::string& identity() const { return source_.identity; }

  /// Waits, until `limit` at most, only if it has nothing to give, or only what an upstream has `refused`.
  Task<Found> get(TimePoint limit, const Credential* refused = nullptr);

 private:
  bool may_fetch_for_refusal();
  void start_fetch(WallTime began);
  void finish_fetch(Found found, WallTime began);

  CredentialSource source_;
  Duration every_;
  Runner run_;
  std::mutex mutex_;
  Found latest_;
  WallTime renew_at_;  // by the wall, since a laptop's steady clock stops while it sleeps
  std::optional<TimePoint> fetching_since_;
  TimePoint last_fetch_;
  TimePoint refusals_paid_off_;
  std::vector<Wakeup> waiting_;
};

/// The cache of each source that a policy has named.
class CredentialTable {
 public:
  /// Call it before any worker runs.
  void use(SourceFactory sources, CredentialCache::Runner run);

  std::shared_ptr<CredentialCache> cache_of(const Auth& auth);

 private:
  std::mutex mutex_;
  SourceFactory sources_;
  CredentialCache::Runner run_;
  std::map<std::string, std::shared_ptr<CredentialCache>> caches_;
};

}  // namespace backstop
