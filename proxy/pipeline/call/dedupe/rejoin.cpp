// Keeps a call whose client timed out, and hands it to that client's retry.

#include "proxy/pipeline/call/dedupe/call_identity.hpp"
#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/call/dedupe/rejoin_offer.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {
namespace {

using KeptCalls = EarlierCalls<KeptCall>;

constexpr std::uint64_t largest_kept_answer = 32 * mib;

/// Nobody else will get a kept generation, so any identical request may have it.
bool is_generation(Call& call) { return call.operation().is_inference() && call.repeatable(); }

/// Whether a request's client has just left by its timeout, and its resend could take the call over.
bool is_worth_keeping(Call& call, std::optional<Duration> learnt_timeout) {
  const bool timed_out = call.caller.has_left() && has_timed_out(call.timeouts(), learnt_timeout, call.elapsed());
  if (!timed_out || !call.policy().timeouts.rejoin || !call.has_whole_body()) return false;
  // A side effect must not begin with nobody there.
  if (call.history.attempts == 0 && !call.history.is_rejoined && !call.repeatable()) return false;
  return is_generation(call) || call.admission.marks.can_prove_resends();
}

/// From when on a request's resend may come, before we have seen its client hang up.
TimePoint overtaking_from(const Call& call, std::optional<Duration> learnt_timeout) {
  const auto timeout = earliest_timeout(call.timeouts(), learnt_timeout);
  const bool can_be_overtaken = timeout && call.policy().timeouts.rejoin && call.admission.marks.marks_resends();
  return can_be_overtaken ? call.arrival + *timeout : never;
}

bool may_take(Call& call, const KeptCall& kept) {
  const ResendMarks& marks = call.admission.marks;
  if (marks.is_marked_resend_of(kept.count)) return true;
  return kept.client_has_left && (is_generation(call) || marks.unmarked_resends > 0);
}

Task<> fill(Flight& flight, Call& call, Task<Response> running) {
  Response response = co_await running;
  if (response.stream && call.caller.has_left()) call.release_request();
  const Progress ending = co_await flight.relay(response);
  response.stream.reset();
  flight.finish(response, ending);
}

/// Lets the call run on for as long as somebody has it, or may come for it.
Task<> keep(std::shared_ptr<Flight> flight, std::shared_ptr<Call> call, Task<Response> running) {
  const OnExit close([&] { end_unfinished(*flight, call->dialect()); });
  call->caller.share_life([flight] { flight->note_life(); });
  auto filling = fill(*flight, *call, std::move(running));
  auto deserted = flight->until_deserted();
  co_await either(filling, deserted);
}

Task<Response> receive_own(std::unique_ptr<Flight::Subscription> subscription) {
  auto response = co_await Flight::Subscription::receive(std::move(subscription));
  co_return std::move(*response);
}

/// Waits for a flight's answer, and offers the flight to the request's resend once that may come.
Task<Response> attend(Call& call, RejoinOffer offer, Task<Response> receiving) {
  const OnExit when_client_leaves([&] {
    if (receiving.done()) return;
    call.caller.restart_timer();  // the resend's timer, at least
    is_worth_keeping(call, offer.learnt_timeout()) ? offer.renew() : offer.withdraw();
  });
  for (TimePoint due = overtaking_from(call, offer.learnt_timeout());;) {
    const bool done = co_await done_by(receiving, due);
    if (done) break;
    offer.renew();
    due = now() + *call.policy().timeouts.rejoin / 2;
  }
  Response response = receiving.result();
  // A side effect's success stays on offer, since its client may have given up just before it.
  if (response.gave_up || response.stream || call.repeatable()) offer.withdraw();
  co_return std::move(response);
}

class Rejoin final : public Handler {
 public:
  Rejoin(HandlerPtr next, KeptCalls& kept_calls) : next_(std::move(next)), kept_calls_(kept_calls) {}

  Task<Response> handle(Call& call) override {
    if (call.admission.key || call.request.wants_websocket) return next_->handle(call);
    const bool may_be_retry = !kept_calls_.empty() && kept_calls_.has_outline(outline_of(call, KnownBy::bytes));
    return may_be_retry ? take_over_or_run(call) : run(call);
  }

 private:
  Task<Response> run(Call& call) {
    auto running = next_->handle(call);
    const auto& learnt_timeout = call.earlier.learnt_timeout;
    const OnExit when_client_leaves([&] {
      if (!running || running.done() || !is_worth_keeping(call, learnt_timeout)) return;
      const auto flight = std::make_shared<Flight>(largest_kept_answer);
      RejoinOffer(kept_calls_, call, flight, learnt_timeout).renew();
      call.caller.restart_timer();  // the resend's timer, at least
      Loop::current().spawn(keep(flight, call.shared_from_this(), std::move(running)));
    });
    const bool done = co_await done_by(running, overtaking_from(call, learnt_timeout));
    if (done || !call.has_whole_body()) co_return co_await running.boxed();

    const auto flight = std::make_shared<Flight>(largest_kept_answer);
    auto attending = attend(call, {kept_calls_, call, flight, learnt_timeout}, receive_own(flight->subscribe(never)));
    Loop::current().spawn(keep(flight, call.shared_from_this(), std::move(running)));
    co_return co_await attending;
  }

  Task<Response> take_over_or_run(Call& call) {
    const std::string outline = outline_of(call, KnownBy::bytes);
    std::string name = outline;
    name += co_await identity_of(call, KnownBy::bytes);
    co_await kept_calls_.until_identified(outline);

    const bool repeatable = call.repeatable();
    const std::string context = context_of(call);
    const auto is_same_call = [&](const KeptCall& kept) { return may_take(call, kept); };
    auto kept =
        kept_calls_.take(name, [&](const KeptCall& each) { return is_same_call(each) && each.context == context; });
    if (!kept && kept_calls_.has(name, is_same_call)) {
      if (!repeatable) co_return key_conflict(call.dialect());
      // A resend under a refreshed token cannot have the answer. The kept call goes on, and may use every attempt.
      call.earlier.attempts = std::max(call.earlier.attempts, call.policy().retry.max_attempts);
    }
    if (!kept) co_return co_await run(call);

    auto subscription = kept->flight->subscribe(call.deadline());
    kept->interest.reset();
    if (!subscription && repeatable) co_return co_await run(call);
    if (!subscription) co_return not_replayable(call.dialect());

    call.history.is_rejoined = true;
    call.trace.sharing = Sharing::rejoined;
    auto receiving = receive_shared(call, std::move(subscription));
    // A repeatable call that outlasts a second timer may be hung, so the next retry starts afresh.
    if (!repeatable)
      receiving = attend(call, {kept_calls_, call, kept->flight, kept->learnt_timeout}, std::move(receiving));
    co_return co_await receiving;
  }

  HandlerPtr next_;
  KeptCalls& kept_calls_;
};

}  // namespace

HandlerPtr rejoin_layer(HandlerPtr next, KeptCalls& kept_calls) {
  return std::make_unique<Rejoin>(std::move(next), kept_calls);
}

Task<> await_upload(const Call& call, KeptCalls& kept_calls) {
  const std::string outline = outline_of(call, KnownBy::bytes);
  for (const Duration patience = *call.policy().timeouts.rejoin;;) {
    kept_calls.prolong(outline, now() + patience);
    co_await sleep_for(patience / 2);
  }
}

}  // namespace backstop
