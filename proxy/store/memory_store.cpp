#include <map>
#include <set>
#include <unordered_map>

#include "policies/bounded_table.hpp"
#include "proxy/async/loop.hpp"
#include "proxy/store/stores.hpp"

namespace backstop {
namespace {

/// Roughly what an entry costs beside its answer.
constexpr std::uint64_t entry_overhead = 384;

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(std::uint64_t capacity) : room_{capacity} {}

  Task<Lookup> claim(const Claim& claim) override {
    const std::scoped_lock lock(mutex_);
    remove_expired();
    const auto found = entries_.find(claim.key);
    if (found != entries_.end()) {
      if (!supersedes(claim, found->second.record)) return ready(Lookup{Lookup::found, found->second.record});
      remove(found);
    }
    if (!room_.takes_key()) return ready(Lookup{Lookup::unavailable, {}, std::string(store_is_full)});
    entries_[claim.key] = {{KeyState::running, claim.fingerprint, claim.owner, Spool::of({}), claim.context}};
    room_.used += entry_overhead;
    return ready(Lookup{Lookup::claimed});
  }

  Task<Lookup> read(const std::string& key, std::uint64_t /*offset*/) override {
    const std::scoped_lock lock(mutex_);
    remove_expired();
    const auto found = entries_.find(key);
    return ready(found == entries_.end() ? Lookup{Lookup::missing} : Lookup{Lookup::found, found->second.record});
  }

  // No other process can follow a stream here, and this one's duplicates share its flight.
  void append(const Claim& /*claim*/, std::uint64_t /*offset*/, std::string_view /*bytes*/) override {}

  Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) override {
    const std::scoped_lock lock(mutex_);
    if (!room_.takes_answer(bytes->size())) state = KeyState::too_large;
    if (const auto own = find_own(claim); own != entries_.end()) {
      settle(own, claim, state);
      if (state == KeyState::answered) own->second.record.bytes = Spool::of(bytes->text(0, bytes->size()));
      room_.used += own->second.record.bytes->size();
    }
    return ready(true);
  }

  Task<bool> release(const Claim& claim) override {
    const std::scoped_lock lock(mutex_);
    if (const auto own = find_own(claim); own != entries_.end()) remove(own);
    return ready(true);
  }

  void forget(const Claim& claim) override {
    const std::scoped_lock lock(mutex_);
    if (const auto own = find_own(claim); own != entries_.end()) settle(own, claim, KeyState::abandoned);
  }

  Task<std::optional<Spent>> add_up(const Tally& tally) override {
    const std::scoped_lock lock(mutex_);
    auto& by_writer = tallies_[std::hash<std::string>()(tally.name)];
    Spent& own = by_writer[tally.writer];
    own = own + (tally.spent - own);
    Spent total;
    for (const auto& [writer, spent] : by_writer) total = total + spent;
    return ready(std::optional{total});
  }

  StoreUsage usage() override {
    const std::scoped_lock lock(mutex_);
    return {room_.takes_key(), room_.used};
  }

 private:
  struct Entry {
    KeyRecord record;
    TimePoint expiry = never;
  };

  using Place = std::unordered_map<std::string, Entry>::iterator;

  /// The entry of a claim that has no result yet.
  Place find_own(const Claim& claim) {
    const auto found = entries_.find(claim.key);
    const bool own = found != entries_.end() && found->second.record.owner == claim.owner &&
                     is_unsettled(found->second.record.state);
    return own ? found : entries_.end();
  }

  void settle(Place place, const Claim& claim, KeyState state) {
    Entry& entry = place->second;
    expiries_.erase({entry.expiry, claim.key});
    entry.record.state = state;
    entry.expiry = now() + claim.ttl;
    expiries_.emplace(entry.expiry, claim.key);
  }

  void remove(Place place) {
    room_.used -= entry_overhead + place->second.record.bytes->size();
    expiries_.erase({place->second.expiry, place->first});
    entries_.erase(place);
  }

  void remove_expired() {
    while (!expiries_.empty() && expiries_.begin()->first <= now()) remove(entries_.find(expiries_.begin()->second));
  }

  std::mutex mutex_;
  StoreRoom room_;
  std::unordered_map<std::string, Entry> entries_;
  std::set<std::pair<TimePoint, std::string>> expiries_;
  BoundedTable<std::map<std::int64_t, Spent>> tallies_{20'000};
};

}  // namespace

std::unique_ptr<Store> memory_store(std::uint64_t capacity) { return std::make_unique<MemoryStore>(capacity); }

}  // namespace backstop
