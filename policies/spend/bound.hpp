#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "text/duration.hpp"

namespace backstop {

struct Spent {
  std::int64_t calls = 0;
  std::int64_t tokens = 0;
  double cost = 0;

  bool operator==(const Spent&) const = default;
  Spent operator+(const Spent& more) const { return {calls + more.calls, tokens + more.tokens, cost + more.cost}; }
  /// No part goes below zero.
  Spent operator-(const Spent& less) const;
};

enum class SpendBy { route, caller };

struct SpendPolicy {
  bool enabled = false;
  std::optional<std::int64_t> calls;
  std::optional<std::int64_t> tokens;
  std::optional<double> cost;
  Duration per = 24h;
  SpendBy by = SpendBy::route;

  bool operator==(const SpendPolicy&) const = default;
  bool has_limit() const { return calls || tokens || cost; }
  bool allows(const Spent& spent) const;
  /// "calls", "tokens" or "cost". Empty if none is.
  std::string_view limit_reached_by(const Spent& spent) const;
};

/// Limits, and the counts that they are held against.
struct SpendBound {
  enum class Kind {
    periodic,
    run,  // counted in memory
    job,  // counted for as long as `per` after its last call
  };

  SpendPolicy limits;
  Kind kind = Kind::periodic;
  std::string counts;  // names them, alike on every replica
  std::string owner;   // as a person would

  std::int64_t period_at(WallTime time) const {
    return kind == Kind::periodic ? time.time_since_epoch() / limits.per : 0;
  }
  WallTime end_of_period(WallTime time) const {
    return kind == Kind::periodic ? WallTime(limits.per * (period_at(time) + 1)) : time + limits.per;
  }

  /// Which limit is reached, and what would let calls through again.
  std::string refusal(const Spent& spent, WallTime now) const;
};

}  // namespace backstop
