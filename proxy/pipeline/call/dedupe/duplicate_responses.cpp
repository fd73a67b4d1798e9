#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"

#include <fmt/format.h>

#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

Response in_doubt(const Dialect& dialect, const Problem& problem, GaveUp reason = GaveUp::not_repeatable) {
  Response response = refusal(dialect, problem, reason);
  response.gave_up->may_have_acted = true;
  return response;
}

}  // namespace

Response key_required(const Dialect& dialect) {
  return refusal(dialect, {400, "idempotency_key_required",
                           "this call is not repeatable, and the policy sets idempotency.require_key: send an "
                           "Idempotency-Key header"});
}

Response key_mismatch(const Dialect& dialect) {
  return refusal(dialect, {422, "idempotency_key_mismatch",
                           "this Idempotency-Key was used for a different request: use a new key, or if a tool loop "
                           "sends one key with many bodies, set idempotency.on_mismatch: separate"});
}

Response key_conflict(const Dialect& dialect) {
  return in_doubt(dialect, {409, "key_conflict",
                            "key_conflict: this call was already sent with another token, cookie, header or upstream, "
                            "so it was not sent again, and that response is not ours to give: check with the upstream. "
                            "If a header varies between sends of one call, list it in idempotency.ignore_headers"});
}

Response outcome_unknown(const Dialect& dialect, std::string_view key_id) {
  std::string message =
      "outcome_unknown: the proxy stopped while this call was under way, so it may have taken effect: check with the "
      "upstream";
  if (!key_id.empty())
    message += fmt::format(", and to send it again, use a new key or run `backstop keys release {}`", key_id);
  return in_doubt(dialect, {409, "outcome_unknown", std::move(message)});
}

Response not_replayable(const Dialect& dialect) {
  return in_doubt(dialect, {409, "not_replayable",
                            "not_replayable: this call succeeded, but its response was too large to keep "
                            "(limits.stored_response, limits.store_size)"});
}

Response store_unavailable(const Dialect& dialect) {
  // Nothing was sent, so the SDK is free to try again.
  return error_response(
      dialect,
      {503, "store_unavailable",
       "the idempotency store is down, full or losing keys, so this call was not sent: try again with the same key"},
      GaveUp::not_repeatable);
}

Response earlier_stream_failed(const Dialect& dialect) {
  return in_doubt(dialect, {502, name_of(Cause::dropped),
                            "the response to this call broke off, and the call may have taken effect: check with the "
                            "upstream, and use a new key to send it again"});
}

Response earlier_send_in_doubt(const Dialect& dialect) {
  return in_doubt(dialect,
                  {502, "outcome_unknown",
                   "the client's earlier send of this call got no whole response, and may have taken effect, so it "
                   "was not sent again: check with the upstream"});
}

Response still_running(const Call& call) {
  return in_doubt(
      call.dialect(),
      {504, name_of(Cause::deadline), describe(Cause::deadline, call) + ", while an earlier try of it still runs"},
      GaveUp::deadline);
}

Task<Response> receive_shared(Call& call, std::unique_ptr<Flight::Subscription> subscription) {
  const Call::Waiting waiting(call, WaitReason::duplicate);
  auto response = co_await Flight::Subscription::receive(std::move(subscription), &call.caller);
  co_return response ? std::move(*response) : still_running(call);
}

void end_unfinished(Flight& flight, const Dialect& dialect, std::string_view key_id) {
  if (flight.is_finished()) return;
  Response response = outcome_unknown(dialect, key_id);
  if (flight.is_open()) return flight.finish(response, {Progress::cut, Cause::shutting_down});
  flight.finish_with(response, Spool::of(response.body));
}

}  // namespace backstop
