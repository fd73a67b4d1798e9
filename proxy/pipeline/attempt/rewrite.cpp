#include "proxy/pipeline/attempt/rewrite.hpp"

#include "policies/callers/credentials.hpp"
#include "policies/callers/header_roles.hpp"
#include "policies/callers/jwt.hpp"
#include "policies/targets/regions.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

void rewrite_timeouts(Headers& headers, const Call& call) {
  const Duration elapsed = call.elapsed();
  for (const auto name : {read_timeout_header, stainless_timeout_header, server_timeout_header}) {
    const auto value = headers.find(name);
    const auto seconds = value ? upstream_timeout(name, *value, call.timeouts(), elapsed) : std::nullopt;
    if (seconds) headers.set(name, std::to_string(*seconds));
  }
}

/// For the upstream that the caller meant, where only the credential that `auth` replaces must go.
void remove_vendor_key(Request& request) {
  if (query_credentials(request.target).starts_with("key=")) request.target = without_query_credentials(request.target);
  request.headers.remove_if([](const Headers::Field& field) {
    return lists_token("authorization,x-api-key,api-key,x-goog-api-key,x-goog-user-project,x-amz-security-token",
                       field.name);
  });
}

void remove_credentials(Request& request) {
  request.target = without_query_credentials(request.target);
  request.headers.remove_if([](const Headers::Field& field) {
    // Browsers pass a key to the Realtime API as a WebSocket subprotocol.
    return may_hold_secret(field.name) || names_vendor_account(field.name) || !find_jwt(field.value).empty() ||
           iequals(field.name, "sec-websocket-protocol");
  });
}

}  // namespace

std::shared_ptr<const Payload> body_for(Call& call, const Target& target) {
  const TextPlace place = target.model.empty() ? TextPlace{} : call.facts.place_of_model();
  // A fallback's model has no character that needs an escape.
  return place.length == 0 ? call.request.body : Payload::edited(call.request.body, {{place, target.model}});
}

Request rewrite_request(Call& call, const AttemptPlan& plan) {
  const Target& target = call.target(plan.target);
  const Request& given = call.request;
  Request request{given.method, path_at(target, given.target), given.headers.copy_to_edit(),
                  plan.body ? plan.body : body_for(call, target), given.wants_websocket};
  Headers& headers = request.headers;
  headers.remove_if([](const Headers::Field& field) {
    return iequals(field.name, "host") || iequals(field.name, "expect") || istarts_with(field.name, "backstop-");
  });
  if (call.operation().is_inference() && headers.find("accept-encoding").value_or("identity") != "identity") {
    headers.set("accept-encoding", "identity");
  }
  if (plan.body) {
    headers.remove("idempotency-key");  // the caller's key names the first body
    headers.remove("x-idempotency-key");
  }
  if (call.timeouts().declared) rewrite_timeouts(headers, call);
  if (!target.gets_callers_credentials()) (target.is_fallback ? remove_credentials : remove_vendor_key)(request);
  const auto named = target.model.empty() ? "" : call.dialect().model_in_path(request.path());
  if (!named.empty())
    request.target =
        splice(request.target, named, percent_encode(target.model, target.dialect == &bedrock_dialect() ? "" : ":/@+"));
  return request;
}

}  // namespace backstop
