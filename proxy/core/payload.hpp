#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proxy/async/signal.hpp"
#include "proxy/core/memory_lease.hpp"
#include "proxy/core/spool_file.hpp"
#include "text/text_edit.hpp"

namespace backstop {

/// A request's body, kept for every attempt: in memory when it is small, else in an unlinked file.
/// If that file fails and the memory pool has no room either, it throws std::system_error.
class Payload {
 public:
  /// An empty payload, to be filled through space(), commit() and finish().
  explicit Payload(std::optional<std::uint64_t> expected_size);

  static std::shared_ptr<const Payload> of(std::string_view bytes);

  /// `original` with some parts replaced, and none copied. It can only be read. The edits must not overlap.
  static std::shared_ptr<const Payload> edited(std::shared_ptr<const Payload> original, std::vector<TextEdit> edits);

  std::span<char> space();
  void commit(std::size_t bytes);
  void append(std::string_view bytes);
  void finish();

  /// Its whole length, which a paced one has not reached yet.
  std::uint64_t size() const { return pacing_ ? pacing_->length : size_; }

  /// Lets it be sent while it is filled, no faster than it is asked for. Gives false for one too small to need that.
  bool pace(std::uint64_t length);
  /// For the filler of a paced one: shows what it has, and ends when more is wanted.
  Task<> until_wanted();
  /// Whether the bytes before `end` may be read.
  bool has(std::uint64_t end) const { return !pacing_ || (file_ ? size_ - buffered_ : size_) >= end; }
  bool is_complete() const { return has(size()); }
  Task<> until_it_has(std::uint64_t end) const;
  /// Whether the rest of a paced one is up to its client.
  bool is_awaited() const { return pacing_ && !is_complete() && pacing_->wanted > size_; }
  /// How long its client has been kept waiting.
  Duration time_unwanted() const { return pacing_ ? pacing_->unwanted_for : 0s; }
  void want_all() const { until_it_has(size()).start(); }

  /// Some of the bytes from `offset` on. They may lie in `buffer`.
  std::string_view read(std::uint64_t offset, std::string& buffer) const;

  /// Its SHA-256, once all of it has come. That is worked out in turns, and once.
  Task<std::string> digest() const;

  /// A part that is known to be small.
  std::string text_at(TextPlace place) const;

  /// Shows all the bytes at once. Reading more than a little of a large one would cost memory, and hold up the worker.
  void inspect(const std::function<void(std::string_view)>& inspector) const;

 private:
  struct Pacing {
    std::uint64_t length = 0;
    std::uint64_t wanted = 0;
    Duration unwanted_for{};
    Signal demand;
    Signal supply;
  };

  struct Editing {
    std::shared_ptr<const Payload> original;
    std::vector<TextEdit> edits;  // in order
  };

  void allocate(std::size_t capacity);
  void spool();
  bool move_to_memory();
  std::string_view read_edited(std::uint64_t offset, std::string& buffer) const;

  std::optional<std::uint64_t> expected_size_;
  MemoryLease lease_;
  std::size_t capacity_ = 0;
  std::unique_ptr<char[]> memory_;  // NOLINT(*-avoid-c-arrays): unlike a vector, it is not zeroed first
  std::size_t buffered_ = 0;
  std::uint64_t size_ = 0;
  SpoolFile file_;                 // has all but the bytes that are buffered
  std::exception_ptr disk_error_;  // after which it stays in memory
  std::unique_ptr<Pacing> pacing_;
  std::unique_ptr<Editing> editing_;
  mutable std::string digest_;
};

}  // namespace backstop
