#pragma once

#include "proxy/store/stores.hpp"
#include "tests/simulation/world/dice.hpp"

namespace backstop::test {

/// The memory store, made slow and unreliable: a command may be lost on its way there, or its reply on the way back.
class FlakyStore final : public Store {
 public:
  static constexpr Duration longest_delay = 20ms;

  explicit FlakyStore(double loss) : loss_(loss) {}

  Task<Lookup> claim(const Claim& claim) override { return reply(lost() ? ready(Lookup{}) : inner_->claim(claim)); }
  Task<Lookup> read(const std::string& key, std::uint64_t offset) override { return reply(inner_->read(key, offset)); }
  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) override {
    inner_->append(claim, offset, bytes);
  }
  Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) override {
    return reply(lost() ? ready(false) : inner_->finish(claim, state, std::move(bytes)));
  }
  Task<bool> release(const Claim& claim) override { return reply(lost() ? ready(false) : inner_->release(claim)); }
  void forget(const Claim& claim) override { inner_->forget(claim); }
  Task<std::optional<Spent>> add_up(const Tally& tally) override { return reply(inner_->add_up(tally)); }
  StoreUsage usage() override { return inner_->usage(); }

 private:
  bool lost() const { return dice::chance(loss_); }

  template <class T>
  Task<T> reply(Task<T> done) {
    T result = co_await done;
    co_await sleep_for(dice::up_to(longest_delay));
    if (!lost()) co_return result;
    result = T{};
    if constexpr (std::is_same_v<T, Lookup>) result.may_have_claimed = true;
    co_return result;
  }

  double loss_;
  std::unique_ptr<Store> inner_ = memory_store(std::uint64_t{1} << 30U);
};

}  // namespace backstop::test
