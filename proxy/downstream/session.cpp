#include "proxy/downstream/session.hpp"

#include "proxy/pipeline/client_response.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

using Phase = SessionHost::Phase;

/// How long past its deadline a client may take to read its answer.
constexpr Duration reading_grace = 30s;

/// A client that has just been active is likely to be sending its next request, which a close would lose.
constexpr Duration shortest_idle_to_close = 2s;
constexpr int most_closed_at_once = 64;

Response own_error(Call& call, const Problem& problem, bool sdk_may_retry) {
  call.trace.error = problem.message;
  return sdk_may_retry ? error_response(call.dialect(), problem, GaveUp::deadline) : refusal(call.dialect(), problem);
}

/// Gives whether a call may begin.
Task<bool> wait_for_memory(Call& call) {
  const Duration patience =
      std::min({Duration{5s}, call.timeouts().total, call.caller.timer().timeout.value_or(1h) / 2});
  while (call.elapsed() < patience) {
    co_await call.wait(100ms, WaitReason::memory);
    if (memory_pool.has_room_for(Need::new_call)) co_return true;
  }
  co_return false;
}

Response out_of_memory(Call& call) {
  const Failure failure{.cause = Cause::out_of_memory, .detail = describe(Cause::out_of_memory, call)};
  Response response = own_error(call, problem_of(failure), true);
  response.gave_up->retry_after = 1s;
  return response;
}

}  // namespace

void SessionHost::enter(Phase next) {
  phase = next;
  if (phase != Phase::cut_off) return;
  for (ClientHolder* session : sessions) session->cut_off();
}

void SessionHost::close_idle_sessions() {
  int left = most_closed_at_once;
  for (ClientHolder* session : sessions) {
    if (session->idle_since() > now() - shortest_idle_to_close) continue;
    session->cut_off();
    if (--left == 0) break;
  }
}

Session::Session(SessionHost& host, ClientLink& connection) : host_(host), connection_(connection) {
  host.sessions.insert(this);
}

Task<> Session::run() {
  while (!broken_ && connection_.keeps_alive()) {
    idle_since_ = now();
    auto request = co_await connection_.read_head(host_.settings->limits.request_header_size);
    idle_since_ = never;
    if (!request) break;
    Admission admission = host_.router->admit(*request);
    co_await serve(std::make_shared<Call>(std::move(*request), std::move(admission), host_.observer));
  }
  if (!broken_) co_await connection_.close();
}

Task<> Session::serve(std::shared_ptr<Call> call) {
  const auto box = co_await answer(*call).boxed();
  std::optional<Response>& response = *box;
  broken_ = !response;
  if (response) co_await deliver(*call, *response);
}

/// Gives nothing if the client left first.
Task<std::optional<Response>> Session::answer(Call& call) {
  if (const auto& problem = call.admission.refusal) {
    call.trace.error = problem->code;  // the message may quote the request
    co_return refusal(call.dialect(), *problem);
  }
  bool has_memory = call.take_memory();
  if (has_memory && !memory_pool.has_room_for(Need::new_call)) has_memory = co_await wait_for_memory(call);
  if (!has_memory) co_return out_of_memory(call);

  Task<Response> handling;
  const std::optional<Problem> problem = co_await receive_body(call, handling);
  if (problem && problem->status == 0) co_return answer_to_the_departed(call);
  if (problem) co_return own_error(call, *problem, problem->status == 408);

  if (!handling) {
    call.enter(Stage::store);
    handling = call.admission.chain->handle(call);
  }
  if (!handling.start()) {
    auto gone = call.caller.takes_heartbeats() ? beat_until_gone(call.caller) : connection_.until_gone();
    co_await either(handling, gone);
  }
  if (handling.done()) co_return std::move(*handling.boxed_result());
  co_return answer_to_the_departed(call);
}

/// An upload that is paced is read only as the upstream takes it, so for that it starts `handling`.
Task<std::optional<Problem>> Session::receive_body(Call& call, Task<Response>& handling) {
  const auto keeping_earlier_send = host_.router->expect_body(call);
  const BodyTerms terms{host_.settings->limits.request_body, call.deadline(), call.may_pace_upload()};
  call.trace.upload_start = call.elapsed();
  auto receiving = connection_.read_body(call.request, terms);
  const bool is_paced = !receiving.start() && call.request.body;
  if (is_paced) {
    handling = call.admission.chain->handle(call);
    co_await either(receiving, handling);
    call.request.body->want_all();  // an early answer waits for the rest
  }
  std::optional<Problem> problem = co_await receiving;
  call.trace.upload = call.elapsed() - call.trace.upload_start - (is_paced ? call.request.body->time_unwanted() : 0s);
  if (problem) co_return std::move(problem);

  if (call.facts.has_large_body()) co_await call.facts.read_whole_body();
  call.trace.model = call.facts.model();
  if (call.admission.awaits_model != nullptr) admit_by_model(call);
  host_.router->client_timers().apply_to(call);
  // A client that times each read begins to only now.
  if (is_paced || call.caller.timer().restarts_on_102) call.caller.restart_timer();
  co_return std::nullopt;
}

Task<> Session::beat_until_gone(Caller& caller) {
  for (auto gone = connection_.until_gone();;) {
    auto due = caller.next_heartbeat();
    co_await either(gone, due);
    if (gone.done()) co_return;
    co_await connection_.send_processing();
  }
}

/// A client also seems to leave when we stop reading from it at the end of a drain, and then it is owed an error.
std::optional<Response> Session::answer_to_the_departed(Call& call) const {
  if (host_.phase != Phase::cut_off) {
    call.caller.leave();
    host_.router->client_timers().note_hang_up(call);
    return std::nullopt;
  }
  const Problem problem = problem_of({.cause = Cause::shutting_down, .detail = describe(Cause::shutting_down, call)});
  const bool harmless = call.history.attempts == 0 || call.admission.key || call.repeatable();
  Response response = own_error(call, problem, harmless);
  response.gave_up->reason = harmless ? GaveUp::deadline : GaveUp::not_repeatable;
  response.gave_up->may_have_acted = call.history.attempts > 0;
  return response;
}

Task<> Session::deliver(Call& call, Response& response) {
  host_.router->client_timers().note_answer(call);
  present(call, response, connection_.is_tls());
  if (response.stream) call.release_request();
  call.enter(response.status == 101 ? Stage::tunnel : response.stream ? Stage::stream : Stage::client);
  if (host_.phase != Phase::serving) connection_.close_after_answer();
  if (response.status == 101) co_return co_await connection_.tunnel(response);

  const TimePoint began = now();
  auto sending = connection_.send(response);
  const bool in_time = co_await done_by(sending, std::max(call.deadline(), now()) + reading_grace);
  auto ending = in_time ? sending.result() : std::nullopt;
  sending = {};
  call.trace.reading = response.stream ? connection_.take_time_blocked() : now() - began;
  if (!ending && response.stream && host_.phase == Phase::cut_off) ending = {Progress::cut, Cause::shutting_down};
  // SDKs hang up on the last event, which may be before the last byte.
  call.trace.left_early = !ending && response.stream && call.history.attempts > 0 && call.trace.stop_reason.empty();
  broken_ = !ending || ending->flow == Progress::cut;
  if (ending && ending->has_failed()) call.trace.cut = ending->cause;
  if (!ending || ending->flow != Progress::cut) co_return;
  response.stream.reset();
  const bool clean = response.inspected && call.admission.client->needs_clean_end;
  co_await connection_.break_off(error_event(call, response, *ending), clean);
}

}  // namespace backstop
