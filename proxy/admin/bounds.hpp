#pragma once

#include "proxy/admin/status.hpp"

namespace backstop {

/// How one bound of the current policy stands, for all its callers or for one.
struct BoundInUse {
  std::string_view route;  // empty for that of a run
  const SpendBound* bound;
  SpendTable::Standing standing;

  struct Limit {
    std::string_view unit;
    double spent = 0;
    double most = 0;

    double share() const { return most > 0 ? spent / most : 1; }
  };
  std::vector<Limit> limits;
};

/// Those that a call has met since the start, the fullest first.
std::vector<BoundInUse> bounds_in_use(const Status& status);

}  // namespace backstop
