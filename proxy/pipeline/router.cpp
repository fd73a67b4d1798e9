#include "proxy/pipeline/router.hpp"

#include <fmt/format.h>

#include "policies/callers/credentials.hpp"
#include "policies/callers/path_secrets.hpp"
#include "policies/clients/unit_warning.hpp"
#include "policies/targets/regions.hpp"
#include "policies/vendors/bedrock/signature.hpp"
#include "proxy/core/forwarding.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Throws std::invalid_argument for a Backstop-Timeout that we cannot use.
CallTimeouts timeouts_of(const Headers& headers, const TimeoutPolicy& policy) {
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
  return resolve_timeouts(policy, given);
}

Priority priority_of(std::optional<std::string_view> header, Priority otherwise) {
  if (!header) return otherwise;
  if (!lists_token("high,normal", *header))
    throw std::invalid_argument(fmt::format("Backstop-Priority {} is neither high nor normal", in_quotes(*header)));
  return iequals(*header, "high") ? Priority::high : Priority::normal;
}

void apply_rule(Admission& admission, const ServedRoute& served, std::size_t rule) {
  admission.rule = &served.route.rules[rule];
  admission.chain = {admission.route, served.chains[rule].get()};
}

std::optional<Problem> check_region(const Route& route, Place place) {
  if (!place.region.empty() && !is_region_name(place.region))
    return Problem{400, "bad_region", fmt::format("{} is not the name of a region", in_quotes(place.region))};
  const Target& target = route.primary();
  if (route.dialect != &bedrock_dialect() || target.dialect != route.dialect || !target.is_at_vendor ||
      !target.region.empty())
    return std::nullopt;
  return Problem{400, "no_region", "nothing says which region to call: set the route's region, or AWS_REGION"};
}

/// Calls that could only hang, or fail in words that do not name the cause.
std::optional<Problem> check_cloud_call(const Route& route, std::string_view method, std::string_view path) {
  if (route.dialect == &bedrock_dialect() && path.ends_with("/invoke-with-bidirectional-stream"))
    return Problem{400, "two_way_stream",
                   "a stream in both directions cannot pass this proxy: give its client Bedrock's own endpoint"};
  if (route.dialect != &vertex_dialect() || method != "POST" || path.size() > 1) return std::nullopt;
  return Problem{400, "no_project",
                 "this call names no model. Under a base URL, google-genai needs its project and "
                 "location: set GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION"};
}

/// A caller's AWS signature covers our address, so no upstream would take it.
std::optional<Problem> drop_signature(Headers& headers, const Route& route) {
  if (!is_aws_signature(headers.get("authorization"))) return std::nullopt;
  const auto replaces_it = [](const HeaderSetting& header) { return iequals(header.name, "authorization"); };
  bool all_have_auth = true;
  bool all_replace_it = true;
  for (const Target& target : route.targets) {
    if (target.is_fallback() || target.auth.has_source()) continue;
    all_have_auth = false;
    all_replace_it = all_replace_it && std::ranges::any_of(target.request_headers, replaces_it);
  }
  if (all_have_auth) headers.remove_if([](const Headers::Field& field) { return is_part_of_signature(field.name); });
  if (all_replace_it || route.dialect != &bedrock_dialect()) return std::nullopt;
  return Problem{403, "cannot_sign",
                 fmt::format("this call's AWS signature is for the proxy's address, and Bedrock would refuse it: "
                             "add auth: aws to route {}, so that the proxy signs it",
                             route.name)};
}

std::optional<Problem> read_headers(const Request& request, Admission& admission) {
  const Headers& headers = request.headers;
  const TimeoutPolicy& policy = admission.rule->policy.timeouts;
  admission.client = &identify_client(headers.get("user-agent"));
  admission.takes_102 =
      (admission.client->restarts_timer_on_102 || admission.client->runs_on_node) && !came_through_a_proxy(request);
  admission.marks =
      read_resend_marks([&](std::string_view name) { return headers.get(name); }, *admission.client, admission.path);
  try {
    // A stored answer to a read would only be stale.
    if (!only_reads(request.method) || admission.rule->policy.repeatable == false)
      admission.key = idempotency_key(headers.find("idempotency-key"), headers.find("x-idempotency-key"));
    admission.timeouts = timeouts_of(headers, policy);
    admission.priority = priority_of(headers.find("backstop-priority"), admission.rule->policy.priority);
  } catch (const std::invalid_argument& error) {
    return Problem{400, "bad_header", error.what()};
  }
  if (admission.timeouts.mistake != UnitMistake::none) {
    admission.unit_warning = unit_warning(*admission.client, admission.timeouts, policy.total);
  }
  return std::nullopt;
}

}  // namespace

Router::Router(std::vector<Route> routes, AccessPolicy access, const Limits& limits, SharedState& shared,
               const TransportFactory& transports)
    : access_(std::move(access)), shared_(shared) {
  for (Route& route : routes) routes_.emplace_back(std::move(route), limits, shared, transports);
}

Admission Router::admit(Request& request) const {
  if (request.method == "CONNECT") {
    return {.refusal = Problem{405, "not_a_forward_proxy",
                               "this is not a forward proxy: point the SDK's base_url at it, such as "
                               "http://127.0.0.1:8484/openai/v1, and leave it out of HTTPS_PROXY"}};
  }
  if (is_rebound(request)) {
    return {.refusal = Problem{403, "foreign_host",
                               "this proxy listens on loopback, so a public name in Host may be a web page's trick: if "
                               "the name is yours, list it in access.hosts"}};
  }

  Admission admission;
  const ListedRoute* listed = find_route(request.target, admission.via_http_proxy);
  if (listed == nullptr) return {.refusal = no_route(request.target)};

  const Route& route = listed->route();
  if (route.supplies_v1 && request.target.starts_with("/messages")) request.target.insert(0, "/v1");
  std::string decoded;
  std::string_view path = before(request.target, '?');
  admission.path = printable(without_secrets(path));
  if (contains(path, "%")) path = decoded = percent_decode(path);
  const Place place = listed->has_places() ? place_of(route, path, request.headers.get("authorization")) : Place{};
  const auto& served = listed->served_at(is_region_name(place.region) ? place : Place{.service = place.service});
  admission.route = {served, &served->route};
  if (request.method == "POST") admission.operation = operation_of(*route.dialect, path);
  const bool by_model = route.matches_by_model(request.method, path);
  const auto model = by_model ? route.dialect->model_in_path(path) : std::string_view{};
  if (by_model && model.empty() && admission.operation.is_inference()) admission.awaits_model = served.get();
  apply_rule(admission, *served, route.match(request.method, path.empty() ? "/" : path, model));

  auto& refusal = admission.refusal;
  refusal = check_access(request.headers, *listed, admission.via_http_proxy);
  if (!refusal && (has_parent_segment(path) || contains(before(request.target, '?'), "#"))) {
    refusal = {400, "bad_path", "a path may hold neither a '..' segment nor a '#'"};
  }
  if (!refusal) refusal = check_region(served->route, place);
  if (!refusal) refusal = check_cloud_call(route, request.method, path);
  if (!refusal) refusal = drop_signature(request.headers, route);
  if (!refusal) refusal = read_headers(request, admission);
  return admission;
}

void admit_by_model(Call& call) {
  Admission admission = call.admission;
  const ServedRoute& served = *std::exchange(admission.awaits_model, nullptr);
  apply_rule(admission, served,
             served.route.match(call.request.method, percent_decode(call.request.path()), call.facts.model()));
  admission.unit_warning.clear();
  read_headers(call.request, admission);  // which have been found good already
  call.readmit(std::move(admission));
}

bool Router::is_rebound(const Request& request) const {
  // A token is checked later, and a client that takes us for its HTTP_PROXY names its upstream in Host.
  return access_.is_only_for_this_machine && access_.token.empty() && request.target.starts_with('/') &&
         is_public_host(access_, request.headers.get("host"));
}

Task<> Router::expect_body(const Call& call) const {
  if (shared_.kept_calls.empty() || !call.policy().timeouts.rejoin) return {};
  auto waiting = await_upload(call, shared_.kept_calls);
  waiting.start();
  return waiting;
}

/// Leaves the target as the part that follows the route.
const ListedRoute* Router::find_route(std::string& target, bool& via_http_proxy) const {
  if (!target.starts_with('/')) {
    // A client that takes us for its HTTP_PROXY names a whole URL: an upstream's, or our own.
    for (const ListedRoute& listed : routes_) {
      const auto rest = listed.route().primary().remainder_of(target);
      if (!rest) continue;
      target = std::string(*rest);
      via_http_proxy = true;
      return &listed;
    }
    const auto address = after(after(target, '/'), '/');
    const auto authority = before(address, '/');
    if (!is_loopback(host_of(authority))) return nullptr;
    target = std::string(address.substr(authority.size()));
  }
  const auto name = before(before(after(target, '/'), '/'), '?');
  const auto found = std::ranges::find(
      routes_, name, [](const ListedRoute& listed) -> std::string_view { return listed.route().name; });
  if (found == routes_.end()) return nullptr;
  target.erase(0, 1 + name.size());
  return &*found;
}

Problem Router::no_route(std::string_view target) const {
  std::string names;
  for (const ListedRoute& listed : routes_) names += (names.empty() ? "" : ", ") + listed.route().base_url_path();
  if (!target.starts_with('/')) {
    return {
        403, "not_an_open_proxy",
        fmt::format("only configured upstreams can be reached through this proxy: point base_url at one of {}", names)};
  }
  return {
      404, "no_such_route",
      fmt::format("there is no route for {}: base_url must end in one of {}", printable(before(target, '?')), names)};
}

std::optional<Problem> Router::check_access(Headers& headers, const ListedRoute& listed, bool via_http_proxy) const {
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
  if (!listed.adds_credentials()) return std::nullopt;
  const auto host = headers.get("host");
  if (is_foreign_origin(access_, {host, headers.get("origin"), headers.get("sec-fetch-site")})) {
    return Problem{403, "foreign_origin",
                   "this route adds a key, so web pages may not call it: list yours in access.origins"};
  }
  if (!via_http_proxy && is_foreign_host(access_, host)) {
    return Problem{403, "foreign_host",
                   "this route adds a key, so the Host must be one that we know: list it in access.hosts"};
  }
  return std::nullopt;
}

}  // namespace backstop
