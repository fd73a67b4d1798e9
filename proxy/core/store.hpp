#pragma once

#include <cstdint>
#include <string>

#include "policies/idempotency.hpp"
#include "policies/spend/bound.hpp"
#include "proxy/async/task.hpp"
#include "proxy/core/spool.hpp"
#include "text/duration.hpp"

namespace backstop {

/// One call's hold on an idempotency key.
struct Claim {
  std::string key;          // a hash of the key and its scope
  std::string fingerprint;  // a hash of the request
  std::int64_t owner = 0;   // positive and never used again, so that no stale holder can act for a later one
  Duration ttl{};
  ResendRights rights;
  std::string context;  // a hash of whatever else could change the answer
};

struct KeyRecord {
  KeyState state = KeyState::running;
  std::string fingerprint;
  std::int64_t owner = 0;
  SharedBytes bytes;    // the answer, or while it runs, what there is of it
  std::string context;  // of its claim, unless an earlier release made that
};

/// Whether `claim` takes over a key that has this record.
inline bool supersedes(const Claim& claim, const KeyRecord& record) {
  return claim.fingerprint == record.fingerprint && runs_afresh(record.state, claim.rights);
}

struct Lookup {
  enum Result { unavailable, claimed, found, missing };

  Result result = unavailable;
  KeyRecord record;               // when found
  std::string error;              // when unavailable
  bool may_have_claimed = false;  // though unavailable, since only the reply may have been lost
};

/// What a store of `capacity` bytes takes when `used` are in use. New keys stop a little early, which leaves room
/// for the answers of the calls under way. No key is ever evicted before its time.
struct StoreRoom {
  std::uint64_t capacity = 0;
  std::uint64_t used = 0;

  bool takes_key() const { return used < capacity - capacity / 16; }
  bool takes_answer(std::uint64_t size) const { return used < capacity && size <= capacity; }
};

inline constexpr std::string_view store_is_full = "it has reached limits.store_size, or filled its disk";
inline constexpr std::string_view no_room_for_answer = "neither limits.memory nor the disk has room for its response";

/// All that one process has spent under one bound in one period. Telling a store again does no harm.
struct Tally {
  std::string name;  // a hash
  std::int64_t writer = 0;
  Spent spent;
  Duration ttl{};
};

struct StoreUsage {
  bool up = true;           // false while claims fail
  std::uint64_t bytes = 0;  // where the store is ours to measure
};

/// Where keys and their answers are kept. Every method may be called from any loop, does its work even if its
/// task is dropped, and ends in bounded time.
class Store {
 public:
  virtual ~Store() = default;

  /// Takes the key if it is free, has expired, or runs afresh for this request. Otherwise gives its record.
  /// A claim neither expires nor counts as abandoned until finish(), release() or forget().
  virtual Task<Lookup> claim(const Claim& claim) = 0;

  /// Gives a key's record. The bytes of a running call start at `offset`.
  virtual Task<Lookup> read(const std::string& key, std::uint64_t offset) = 0;

  /// Shows other processes more of a running stream. It may be lost, but never leaves a gap.
  virtual void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) = 0;

  /// Records the result, unless the key has passed to another owner. An answer that does not fit is recorded as
  /// too large. Gives false when the store could not be reached.
  virtual Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) = 0;

  /// Frees the key, unless it has passed to another owner. Gives false when the store could not be reached.
  virtual Task<bool> release(const Claim& claim) = 0;

  /// Stops vouching for a claim. If it was neither finished nor released, it becomes abandoned.
  virtual void forget(const Claim& claim) = 0;

  /// Gives the sum of all tallies of that name, or nothing when the store could not be reached.
  virtual Task<std::optional<Spent>> add_up(const Tally& tally) = 0;

  /// Ends when usage() is up to date, for a store that does not check itself unasked.
  virtual Task<> refresh_usage() { co_return; }
  virtual StoreUsage usage() = 0;
};

}  // namespace backstop
