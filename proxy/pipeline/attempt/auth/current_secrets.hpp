#pragma once

#include <map>
#include <mutex>

#include "policies/route.hpp"

namespace backstop {

/// The latest value of each header that is filled from a file. A call keeps its policy across a reload, but its next
/// attempt must not send a secret that has been replaced.
class CurrentSecrets {
 public:
  void update(const std::vector<Route>& routes) {
    const std::scoped_lock lock(mutex_);
    for (const Route& route : routes) {
      for (const Target& target : route.targets) {
        for (const HeaderSetting& header : target.request_headers) {
          if (!header.pattern.empty()) by_pattern_[{target.url(), header.pattern}] = header.value;
        }
      }
    }
  }

  std::string value_of(const HeaderSetting& header, const Target& target) const {
    const std::scoped_lock lock(mutex_);
    const auto found = by_pattern_.empty() ? by_pattern_.end() : by_pattern_.find({target.url(), header.pattern});
    return found == by_pattern_.end() ? header.value : found->second;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string>
      by_pattern_;  // by upstream too, lest a secret go to the one before
};

}  // namespace backstop
