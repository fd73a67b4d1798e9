#include "proxy/pipeline/attempt/candidates.hpp"

#include "policies/retry/fallback.hpp"

namespace backstop {
namespace {

bool may_fall_back_to(const Target& fallback, Call& call) {
  const Request& request = call.request;
  const bool is_any_accounts =
      request.wants_websocket || any_account_serves(call.dialect(), call.operation(), request.method, request.path());
  return is_any_accounts && serves_work(fallback, call.dialect(), call.operation(), request.method, request.path()) &&
         call.repeatable() && !call.facts.names_stored_object();
}

}  // namespace

std::vector<bool> open_targets(Call& call) {
  std::vector<bool> open;
  for (const Target& each : call.route().targets) open.push_back(!each.is_fallback || may_fall_back_to(each, call));
  return open;
}

}  // namespace backstop
