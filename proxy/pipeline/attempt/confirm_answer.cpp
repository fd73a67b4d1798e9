#include "proxy/pipeline/attempt/confirm_answer.hpp"

#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/hold_stream.hpp"
#include "proxy/pipeline/attempt/read_plain.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {

Task<std::optional<Failure>> confirm_answer(Call& call, Response& response, std::optional<TimePoint> first_token) {
  if (response.status == 101) return ready<std::optional<Failure>>({});
  if (response.status < 400) call.caller.note_life();
  const bool is_json = response.has_media_type("application/json");
  const bool has_events = response.has_media_type("text/event-stream");
  const bool inspect = response.status == 200 && call.operation().stream != nullptr &&
                       (call.operation().is_inference() ? !is_json : has_events) &&
                       encoding_of(response.headers) != Encoding::other;
  if (inspect && !response.stream) return ready<std::optional<Failure>>(broken_off(Cause::dropped, call));
  if (!response.stream || response.status >= 400 || (is_json && !call.operation().always_streams)) {
    return read_plain(call, response);
  }
  const auto& patience = call.policy().timeouts.first_token;
  return hold_stream(call, response, inspect, first_token.value_or(patience ? now() + *patience : never));
}

}  // namespace backstop
