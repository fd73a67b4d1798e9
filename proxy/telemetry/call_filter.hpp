#pragma once

#include <string>

#include "proxy/core/trace.hpp"

namespace backstop {

/// Which calls somebody wants to see. An empty field lets every call pass.
struct CallFilter {
  enum class Party { vendor, backstop, client };

  std::string route;
  std::string model;  // asked for, or fallen back to
  std::string id;     // the start of ours, of the vendor's or of the key's
  bool only_trouble = false;
  std::optional<Party> waits_for;  // of calls under way

  /// All but the last two, which depend on whether the call has ended.
  bool names(const Trace& trace) const {
    const auto went_to_model = [&](const AttemptRecord& attempt) { return attempt.model == model; };
    const auto has_id = [&](const AttemptRecord& attempt) { return attempt.vendor_request_id.starts_with(id); };
    return (route.empty() || trace.route == route) &&
           (model.empty() || trace.model == model || std::ranges::any_of(trace.attempts, went_to_model)) &&
           (trace.id.starts_with(id) || trace.key_id.starts_with(id) || std::ranges::any_of(trace.attempts, has_id));
  }
};

}  // namespace backstop
