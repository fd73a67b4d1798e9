#include "proxy/pipeline/router.hpp"

#include <fmt/core.h>

#include "policies/clients/sdk.hpp"
#include "policies/credentials.hpp"
#include "policies/text/strings.hpp"

namespace backstop {
namespace {

/// Throws std::invalid_argument for a Backstop-Timeout that we cannot use.
void set_timeouts(Call& call) {
  const Headers& headers = call.request.headers;
  TimeoutHeaders given{std::nullopt, headers.get(read_timeout_header), headers.get(stainless_timeout_header),
                       headers.get(server_timeout_header)};
  if (const auto own = headers.find("backstop-timeout")) {
    try {
      given.caller_total = parse_duration(*own);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("Backstop-Timeout {}", error.what()));
    }
    if (given.caller_total < 1ms) throw std::invalid_argument("Backstop-Timeout leaves no time: send at least 1ms");
  }
  call.timeouts = resolve_timeouts(call.policy->timeouts, given);
  call.deadline = call.arrival + call.timeouts.total;
  if (const auto patience = call.timeouts.sdk_patience()) call.sdk_deadline = call.arrival + *patience;
  if (call.timeouts.mistake != UnitMistake::none) {
    call.trace.unit_warning =
        unit_warning(identify_sdk(headers.get("user-agent")), call.timeouts, call.policy->timeouts.total);
  }
}

Response refuse(Call& call, const Problem& problem) {
  call.trace.error = problem.code;  // the message may quote the request
  return refusal(call.dialect(), problem);
}

}  // namespace

Router::Router(std::vector<Route> routes, AccessPolicy access, const Limits& limits, SharedState& shared,
               const TransportFactory& transports)
    : access_(std::move(access)) {
  for (Route& route : routes) {
    Transports ways;
    for (const Upstream& upstream : route.upstreams) ways.push_back(transports(upstream));
    Entry entry{.adds_credentials = route.adds_credentials()};
    for (const Rule& rule : route.rules) entry.chains.push_back(build_chain(route, rule, limits, shared, ways));
    entry.route = std::move(route);
    entries_.push_back(std::move(entry));
  }
}

std::optional<Response> Router::admit(Call& call) const {
  Request& request = call.request;
  if (request.method == "CONNECT") {
    return refuse(call, {405, "not_a_forward_proxy",
                         "this is not a forward proxy: point the SDK's base_url at it, such as "
                         "http://127.0.0.1:8484/openai/v1, and leave it out of HTTPS_PROXY"});
  }
  const Entry* entry = find_route(call);
  if (entry == nullptr) return refuse(call, no_route(call));

  const Route& route = entry->route;
  std::string decoded;
  std::string_view path = before(request.target, '?');
  call.trace.route = route.name;
  call.trace.path = printable(path);
  if (contains(path, "%")) path = decoded = percent_decode(path);
  const std::size_t rule = route.match(request.method, path.empty() ? "/" : path);
  call.generation = shared_from_this();
  call.route = &route;
  call.policy = &route.rules[rule].policy;
  call.chain = entry->chains[rule].get();
  if (request.method == "POST") call.operation = route.dialect->operation(path);

  if (const auto problem = check_access(call, *entry)) return refuse(call, *problem);
  if (has_parent_segment(path) || contains(before(request.target, '?'), "#")) {
    return refuse(call, {400, "bad_path", "a path may hold neither a '..' segment nor a '#'"});
  }
  try {
    call.key = idempotency_key(request.headers.find("idempotency-key"), request.headers.find("x-idempotency-key"));
    set_timeouts(call);
  } catch (const std::invalid_argument& error) {
    return refuse(call, {400, "bad_header", error.what()});
  }
  return std::nullopt;
}

/// Leaves the call's target as the part that follows the route.
const Router::Entry* Router::find_route(Call& call) const {
  std::string& target = call.request.target;
  if (!target.starts_with('/')) {
    // A client that takes us for its HTTP_PROXY names a whole URL: an upstream's, or our own.
    for (const Entry& entry : entries_) {
      const auto rest = entry.route.upstreams.front().remainder_of(target);
      if (!rest) continue;
      target = std::string(*rest);
      call.via_http_proxy = true;
      return &entry;
    }
    const auto address = after(after(target, '/'), '/');
    const auto authority = before(address, '/');
    if (!is_loopback(host_of(authority))) return nullptr;
    target = std::string(address.substr(authority.size()));
  }
  const auto name = before(before(after(target, '/'), '/'), '?');
  const auto found =
      std::ranges::find(entries_, name, [](const Entry& entry) -> std::string_view { return entry.route.name; });
  if (found == entries_.end()) return nullptr;
  target.erase(0, 1 + name.size());
  return &*found;
}

Problem Router::no_route(const Call& call) const {
  std::string names;
  for (const Entry& entry : entries_) names += (names.empty() ? "" : ", ") + entry.route.base_url_path();
  if (!call.request.target.starts_with('/')) {
    return {
        403, "not_an_open_proxy",
        fmt::format("only configured upstreams can be reached through this proxy: point base_url at one of {}", names)};
  }
  return {404, "no_such_route",
          fmt::format("there is no route for {}: base_url must end in one of {}",
                      printable(before(call.request.target, '?')), names)};
}

std::optional<Problem> Router::check_access(Call& call, const Entry& entry) const {
  Headers& headers = call.request.headers;
  if (!access_.token.empty()) {
    // An SDK that can set nothing else sends the token as its API key. It goes no further.
    const std::size_t count = headers.size();
    headers.remove_if([&](const Headers::Field& field) {
      return presents_token(access_, field.value) && may_hold_secret(field.name);
    });
    if (headers.size() < count) return std::nullopt;
    return Problem{401, "token_required",
                   "this proxy needs its access.token: send it as the API key, or in Backstop-Token"};
  }
  if (!entry.adds_credentials) return std::nullopt;
  const auto host = headers.get("host");
  if (is_foreign_origin(access_, {host, headers.get("origin"), headers.get("sec-fetch-site")})) {
    return Problem{403, "foreign_origin",
                   "this route adds a key, so web pages may not call it: list yours in access.origins"};
  }
  if (!call.via_http_proxy && is_foreign_host(access_, host)) {
    return Problem{403, "foreign_host",
                   "this route adds a key, so the Host must be one that we know: list it in access.hosts"};
  }
  return std::nullopt;
}

}  // namespace backstop
