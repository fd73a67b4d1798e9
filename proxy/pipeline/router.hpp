#pragma once

#include "policies/callers/access.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {

/// One worker's view of one version of the policy file.
class Router {
 public:
  Router(std::vector<Route> routes, AccessPolicy access, const Limits& limits, SharedState& shared,
         const TransportFactory& transports);

  /// Judges a request by its head. It takes the route's prefix and our own token out of it.
  Admission admit(Request& request) const;

  /// To run while a call's body arrives. It may be an empty task.
  Task<> expect_body(const Call& call) const;

 private:
  struct Entry {
    std::shared_ptr<const Route> route;
    bool adds_credentials = false;
    std::vector<std::shared_ptr<Handler>> chains;  // one for each rule
  };

  const Entry* find_route(std::string& target, bool& via_http_proxy) const;
  bool is_rebound(const Request& request) const;
  Problem no_route(std::string_view target) const;
  std::optional<Problem> check_access(Headers& headers, const Entry& entry, bool via_http_proxy) const;

  std::vector<Entry> entries_;
  AccessPolicy access_;
  SharedState& shared_;
};

}  // namespace backstop
