#include "proxy/pipeline/dedupe/kept_calls.hpp"

namespace backstop {

KeptCalls::KeptPtr KeptCalls::keep(std::shared_ptr<Flight> flight, int retry_count, TimePoint until) {
  const std::scoped_lock lock(mutex_);
  ++count_;
  return calls_.emplace_back(std::make_shared<Kept>(Kept{std::move(flight), {}, retry_count, until}));
}

void KeptCalls::identify(Kept& kept, std::string identity) {
  const std::scoped_lock lock(mutex_);
  kept.identity = std::move(identity);
}

bool KeptCalls::all_identified() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::none_of(calls_, [](const KeptPtr& kept) { return kept->identity.empty(); });
}

KeptCalls::KeptPtr KeptCalls::take(const std::string& identity, int retry_count) {
  const std::scoped_lock lock(mutex_);
  for (const KeptPtr& kept : calls_) {
    if (kept->taken || kept->identity != identity || kept->retry_count >= retry_count || now() >= kept->until) continue;
    kept->taken = true;
    kept->retry_count = retry_count;
    return kept;
  }
  return nullptr;
}

void KeptCalls::give_back(Kept& kept, TimePoint until) {
  const std::scoped_lock lock(mutex_);
  kept.taken = false;
  kept.until = until;
}

bool KeptCalls::remove_if_unwanted(const KeptPtr& kept) {
  const std::scoped_lock lock(mutex_);
  if (kept->taken || now() < kept->until || kept->flight->has_subscribers()) return false;
  count_ -= std::erase(calls_, kept);
  return true;
}

void KeptCalls::remove(const KeptPtr& kept) {
  const std::scoped_lock lock(mutex_);
  count_ -= std::erase(calls_, kept);
}

}  // namespace backstop
