#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "proxy/async/loop.hpp"
#include "text/byte_size.hpp"

namespace backstop {

/// Notes on earlier calls, for their clients' resends to find on any worker. A note is filed at once under its call's
/// outline, and under its identity when that has been worked out. The oldest go when they take too much memory.
template <class Note>
class EarlierCalls {
 public:
  using Ticket = std::uint64_t;

  /// True on nearly every call, which then need not work out its outline.
  bool empty() const { return now() >= latest_until_.load(); }

  Ticket add(std::string outline, Note note, TimePoint until, std::size_t extra_bytes = 0) {
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty() && (bytes_ > most_bytes || now() >= entries_.begin()->second.until))
      erase(entries_.begin());
    const Ticket ticket = ++last_ticket_;
    const std::size_t bytes = sizeof(Entry) + overhead + extra_bytes;
    entries_.emplace(ticket, Entry{std::move(note), until, bytes, index_.emplace(std::move(outline), ticket)});
    bytes_ += bytes;
    latest_until_ = std::max(latest_until_.load(), until);
    return ticket;
  }

  /// Files a note under its identity too, or drops it if that cannot be worked out.
  Task<> identify(Ticket ticket, Task<std::string> identifying) {
    std::string identity;
    const OnExit file([&] { refile(ticket, identity); });
    identity = co_await identifying;
  }

  bool has_outline(const std::string& outline) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.lower_bound(outline);
    return found != index_.end() && found->first.starts_with(outline);
  }

  /// Ends when every note with this outline has its identity.
  Task<> until_identified(std::string outline) {
    constexpr Duration poll = 5ms;
    const auto is_pending = [&] {
      const std::scoped_lock lock(mutex_);
      return index_.contains(outline);
    };
    while (is_pending()) co_await sleep_for(poll);
  }

  /// Runs `change` on the oldest note on this call that `is_wanted`, and gives whether there was one. `change` is also
  /// given the time at which the note will be forgotten.
  template <class Predicate, class Change>
  bool change(const std::string& outline_and_identity, Predicate is_wanted, Change change) {
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = index_.equal_range(outline_and_identity); each != end; ++each) {
      const auto entry = entries_.find(each->second);
      if (now() >= entry->second.until || !is_wanted(entry->second.note)) continue;
      apply(entry, change);
      return true;
    }
    return false;
  }

  /// The same for one note, unless it has been taken.
  template <class Change>
  void change(Ticket ticket, Change change) {
    const std::scoped_lock lock(mutex_);
    if (const auto entry = entries_.find(ticket); entry != entries_.end()) apply(entry, change);
  }

  template <class Predicate>
  std::optional<Note> take(const std::string& outline_and_identity, Predicate is_wanted) {
    std::optional<Note> taken;
    change(outline_and_identity, is_wanted, [&](Note& note, TimePoint& until) {
      taken = std::move(note);
      until = now();
    });
    return taken;
  }

  template <class Predicate>
  bool has(const std::string& outline_and_identity, Predicate is_wanted) {
    return change(outline_and_identity, is_wanted, [](Note& /*note*/, TimePoint& /*until*/) {});
  }

  /// Keeps the notes with this outline that are still current until then, at least.
  void prolong(const std::string& outline, TimePoint until) {
    const std::scoped_lock lock(mutex_);
    for (auto each = index_.lower_bound(outline); each != index_.end() && each->first.starts_with(outline); ++each) {
      TimePoint& its_end = entries_.at(each->second).until;
      if (now() < its_end) its_end = std::max(its_end, until);
      latest_until_ = std::max(latest_until_.load(), its_end);
    }
  }

  /// When a note will be forgotten. Nothing once it has been, or was taken.
  std::optional<TimePoint> expiry(Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(ticket);
    if (found == entries_.end()) return std::nullopt;
    if (now() < found->second.until) return found->second.until;
    erase(found);
    return std::nullopt;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty()) erase(entries_.begin());
  }

 private:
  static constexpr std::size_t most_bytes = 8 * mib;
  static constexpr std::size_t overhead = 160;  // of two tree nodes and a name

  using Index = std::multimap<std::string, Ticket>;
  struct Entry {
    Note note;
    TimePoint until;
    std::size_t bytes;
    Index::iterator filed;
  };
  using Entries = std::map<Ticket, Entry>;

  void refile(Ticket ticket, const std::string& identity) {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(ticket);
    if (entry == entries_.end()) return;
    if (identity.empty()) return erase(entry);
    auto node = index_.extract(entry->second.filed);
    node.key() += identity;
    entry->second.filed = index_.insert(std::move(node));
  }

  template <class Change>
  void apply(typename Entries::iterator entry, Change& change) {
    change(entry->second.note, entry->second.until);
    latest_until_ = std::max(latest_until_.load(), entry->second.until);
    if (now() >= entry->second.until) erase(entry);
  }

  void erase(typename Entries::iterator entry) {
    bytes_ -= entry->second.bytes;
    index_.erase(entry->second.filed);
    entries_.erase(entry);
  }

  std::mutex mutex_;
  Entries entries_;  // the oldest first
  Index index_;
  std::size_t bytes_ = 0;
  Ticket last_ticket_ = 0;
  std::atomic<TimePoint> latest_until_;
};

}  // namespace backstop
