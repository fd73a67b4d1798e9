#pragma once

#include "proxy/core/message.hpp"
#include "proxy/core/store.hpp"

namespace backstop {

/// The stream of a call that another process runs, as that process adds it to the store.
class FollowedBody final : public Body {
 public:
  FollowedBody(Store& store, std::string key, TimePoint deadline, const KeyRecord& record, std::size_t head_size)
      : store_(store),
        key_(std::move(key)),
        deadline_(deadline),
        owner_(record.owner),
        head_(record.bytes->text(0, head_size)),
        offset_(head_size),
        fetched_(record.bytes) {}

  Task<Progress> read(std::string& out) override;

 private:
  bool has_unread() const { return offset_ < fetched_start_ + fetched_->size(); }
  Progress take(const Lookup& lookup);

  Store& store_;
  std::string key_;
  TimePoint deadline_;
  std::int64_t owner_;
  std::string head_;
  std::uint64_t offset_;  // in the stored answer
  SharedBytes fetched_;
  std::uint64_t fetched_start_ = 0;
  Progress last_;  // once the fetched bytes have been read
};

}  // namespace backstop
