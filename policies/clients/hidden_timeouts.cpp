#include "policies/clients/hidden_timeouts.hpp"

#include <algorithm>

namespace backstop {
namespace {

/// Calls that leave together were interrupted, and have not each timed out.
constexpr Duration least_time_apart = 1s;

std::uint64_t key_of(std::string_view user_agent) { return std::hash<std::string_view>()(user_agent); }

}  // namespace

bool HiddenTimeouts::note_hang_up(std::string_view user_agent, Duration after, TimePoint now) {
  Client& client = clients_[key_of(user_agent)];
  const bool is_alike = client.hung_up_at && now < *client.hung_up_at + remembered_for &&
                        std::chrono::abs(after - client.after) <= after / 20 + 50ms;
  if (!is_alike) {
    client.hung_up_at = now;
    client.after = after;
  }
  if (!is_alike || now < *client.hung_up_at + least_time_apart) return false;
  client = {.timeout = std::min(after, client.after), .timeout_holds_until = now + remembered_for};
  return true;
}

void HiddenTimeouts::forget(std::string_view user_agent) { clients_[key_of(user_agent)] = {}; }

std::optional<Duration> HiddenTimeouts::timeout_of(std::string_view user_agent, TimePoint now) {
  const Client* client = clients_.find(key_of(user_agent));
  return client != nullptr && now < client->timeout_holds_until ? std::optional{client->timeout} : std::nullopt;
}

}  // namespace backstop
