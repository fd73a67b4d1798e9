#pragma once

#include <optional>
#include <string_view>

#include "policies/bounded_table.hpp"
#include "text/duration.hpp"

namespace backstop {

/// The timeouts that clients have shown by hanging up in our waits, by User-Agent.
class HiddenTimeouts {
 public:
  static constexpr Duration remembered_for = 10min;

  /// Gives whether this one teaches its timeout.
  bool note_hang_up(std::string_view user_agent, Duration after, TimePoint now);
  void forget(std::string_view user_agent);
  std::optional<Duration> timeout_of(std::string_view user_agent, TimePoint now);

 private:
  struct Client {
    std::optional<TimePoint> hung_up_at;
    Duration after{};
    Duration timeout{};
    TimePoint timeout_holds_until;
  };

  BoundedTable<Client> clients_{256};
};

}  // namespace backstop
