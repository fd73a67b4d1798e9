#include "proxy/pipeline/attempt/rewrite.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "policies/callers/credentials.hpp"
#include "policies/callers/header_roles.hpp"
#include "policies/callers/jwt.hpp"
#include "policies/targets/regions.hpp"
#include "proxy/core/header_test.hpp"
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

void ask_for_legible_codings(Headers& headers, const Call& call) {
  const auto accepted = headers.find("accept-encoding").value_or("identity");
  if (accepted == "identity") return;
  if (call.operation().is_inference()) return headers.set("accept-encoding", "identity");

  const Policy& policy = call.policy();
  if (&call.dialect() == &generic_dialect() && policy.errors.empty() && policy.error_format == ErrorFormat::vendor)
    return;
  std::vector<std::string_view> codings = split(accepted, ',');
  const auto is_illegible = [](std::string_view coding) {
    return !lists_token("gzip,x-gzip,deflate,identity", trim(before(coding, ';')));
  };
  if (std::erase_if(codings, is_illegible) > 0)
    headers.set("accept-encoding", codings.empty() ? "identity" : fmt::to_string(fmt::join(codings, ", ")));
}

/// For the upstream that the caller meant, where only the credential that `auth` replaces must go.
void remove_vendor_key(Request& request) {
  if (query_credentials(request.target).starts_with("key=")) request.target = without_query_credentials(request.target);
  for (const auto* name :
       {"authorization", "x-api-key", "api-key", "x-goog-api-key", "x-goog-user-project", "x-amz-security-token"})
    request.headers.remove(name);
}

bool is_for_callers_account(std::string_view header) {
  // Browsers pass a key to the Realtime API as a WebSocket subprotocol.
  return may_hold_secret(header) || names_vendor_account(header) || iequals(header, "sec-websocket-protocol");
}

void remove_credentials(Request& request) {
  request.target = without_query_credentials(request.target);
  thread_local HeaderTest is_callers(is_for_callers_account);
  request.headers.remove_if(
      [](const Headers::Field& field) { return is_callers(field.name) || !find_jwt(field.value).empty(); });
}

std::string betas_in(const Headers& headers) {
  std::string flags;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    if (iequals(headers[i].name, "anthropic-beta")) flags.append(headers[i].value).append(",");
  }
  return flags;
}

void rewrite_betas(Headers& headers, const Target& target, Carriage carriage) {
  if (target.drop_betas.empty() && carriage != Carriage::to_bedrock) return;
  const std::string given = betas_in(headers);
  headers.remove("anthropic-beta");
  const auto kept = betas_for(target, given);
  if (!kept.empty() && carriage != Carriage::to_bedrock)
    headers.add("anthropic-beta", fmt::to_string(fmt::join(kept, ",")));
}

/// Those that the body has, and on the way to Bedrock, those that join them.
std::string betas_for_body(const Call& call, const SurveyedBody& body, Carriage carriage) {
  constexpr std::size_t longest_list = 64 * kib;
  std::string flags = carriage == Carriage::to_bedrock ? betas_in(call.request.headers) : "";
  const auto listed = std::ranges::find(body.members, "anthropic_beta", &MemberPlace::key);
  if (listed == body.members.end() || listed->value.length > longest_list) return flags;
  const std::string list = call.request.body->text_at(listed->value);
  for (const auto& flag : JsonView(list)) flags.append(flag.value.text()).append(",");
  return flags;
}

}  // namespace

Task<std::shared_ptr<const Payload>> body_for(Call& call, const Target& target) {
  const std::shared_ptr<const Payload> original = call.request.body;
  if (!original || !call.facts.needs_body()) co_return original;
  const std::string model = call.model_at(target) == call.facts.model() ? "" : call.model_at(target);
  const Carriage carriage = carriage_to(target, call.dialect(), call.request.path());
  if (!needs_edits(target, carriage)) {
    const TextPlace place = model.empty() ? TextPlace{} : call.facts.place_of_model();
    std::vector<TextEdit> edits(1, TextEdit{place, model});
    co_return place.length == 0 ? original : Payload::edited(original, std::move(edits));
  }
  const SurveyedBody body = co_await survey(*original);
  co_return Payload::edited(original, edits_for(target, carriage, body, model, betas_for_body(call, body, carriage)));
}

Request rewrite_request(Call& call, const AttemptPlan& plan, std::shared_ptr<const Payload> body) {
  const Target& target = call.target(plan.target);
  const Request& given = call.request;
  const bool is_primary = target.role == Target::Role::primary;
  const Carriage carriage = is_primary ? Carriage{} : carriage_to(target, call.dialect(), given.path());
  const bool path_asks_for_stream =
      (carriage == Carriage::to_bedrock || carriage == Carriage::to_vertex) && call.facts.asks_for_stream();
  std::string path =
      is_primary ? path_at(target, given.target)
                 : request_target_at(target, call.dialect(), given.target, call.model_at(target), path_asks_for_stream);
  Request request{given.method, std::move(path), given.headers.copy_to_edit(), std::move(body), given.wants_websocket};
  Headers& headers = request.headers;
  headers.remove_if([](const Headers::Field& field) {
    return iequals(field.name, "host") || iequals(field.name, "expect") || istarts_with(field.name, "backstop-");
  });
  ask_for_legible_codings(headers, call);
  if (plan.body) {
    headers.remove("idempotency-key");  // the caller's key names the first body
    headers.remove("x-idempotency-key");
  }
  if (call.timeouts().declared) rewrite_timeouts(headers, call);
  if (!target.gets_callers_credentials()) (is_primary ? remove_vendor_key : remove_credentials)(request);
  if (!is_primary) rewrite_betas(headers, target, carriage);
  return request;
}

}  // namespace backstop
