#include "proxy/pipeline/response/confirm_answer.hpp"

#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/gunzip.hpp"
#include "proxy/pipeline/response/hold_stream.hpp"
#include "proxy/pipeline/response/read_plain.hpp"

namespace backstop {

namespace {

bool is_labelled_plain(Call& call, const Response& response) {
  const Operation& operation = call.operation();
  if (response.status >= 400) return true;
  if (response.has_media_type("application/json")) return !operation.always_streams;
  if (response.status != 200 || !operation.is_inference()) return false;
  if (response.has_media_type("text/html")) return true;
  // It should be JSON or events, so a label that says neither tells nothing.
  const bool is_vague = response.has_media_type("") || response.has_media_type("text/plain");
  return is_vague && !operation.may_give_media && !call.facts.asks_for_stream();
}

}  // namespace

Task<std::optional<Failure>> confirm_answer(Call& call, Response& response, std::optional<TimePoint> first_token) {
  if (response.status == 101) return ready<std::optional<Failure>>({});
  if (response.status < 400) call.caller.note_life();

  const auto& patience = call.policy().timeouts.first_token;
  const TimePoint content_due = first_token.value_or(patience ? now() + *patience : never);
  if (is_labelled_plain(call, response)) {
    // Only decoded can it show that it is the stream that was asked for.
    if (response.stream && response.status == 200 && encoding_of(response.headers) == Encoding::gzip &&
        call.facts.asks_for_stream())
      gunzip(response);
    return read_plain(call, response, content_due);
  }

  const bool may_have_events = call.operation().is_inference() ? !response.has_media_type("application/json")
                                                               : response.has_media_type("text/event-stream");
  if (response.stream) return hold_stream(call, response, may_have_events, content_due);
  return ready(owes_an_answer(call, response) ? std::optional{broken_off(Cause::dropped, call)} : std::nullopt);
}

}  // namespace backstop
