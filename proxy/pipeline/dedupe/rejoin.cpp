// Keeps a call whose client timed out, and hands it to that client's retry.

#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/dedupe/call_identity.hpp"
#include "proxy/pipeline/dedupe/duplicate_responses.hpp"

namespace backstop {
namespace {

using KeptCalls = EarlierCalls<KeptCall>;

constexpr std::uint64_t largest_kept_answer = 32 * mib;

bool timed_out(const Call& call, std::optional<Duration> learnt_timeout) {
  return call.policy().timeouts.rejoin && call.caller.has_left() && call.has_whole_body() &&
         has_timed_out(call.timeouts(), learnt_timeout, call.elapsed());
}

/// Nobody else will get a kept generation, so any identical request may have it.
bool is_generation(Call& call) { return call.operation().is_inference() && call.repeatable(); }

/// Frees a note's flight when nobody has come for it in time.
Task<> expire(KeptCalls& kept_calls, KeptCalls::Ticket ticket, Task<std::string> identifying) {
  co_await kept_calls.identify(ticket, std::move(identifying));
  while (const auto until = kept_calls.expiry(ticket)) co_await sleep_until(*until);
}

/// Lets the next send of `call` find the flight.
void offer(KeptCalls& kept_calls, const Call& call, std::shared_ptr<Flight> flight,
           std::optional<Duration> learnt_timeout) {
  std::shared_ptr<Flight::Subscription> interest = flight->subscribe(never);
  KeptCall kept{std::move(flight), std::move(interest), call.admission.marks.count, learnt_timeout, context_of(call)};
  const auto ticket =
      kept_calls.add(outline_of(call, KnownBy::bytes), std::move(kept), now() + *call.policy().timeouts.rejoin);
  Loop::current().spawn(expire(kept_calls, ticket, identity_of(call, KnownBy::bytes)));
}

Task<> fill(Flight& flight, Call& call, Task<Response> running) {
  Response response = co_await running;
  if (response.stream) call.release_request();
  const Progress ending = co_await flight.relay(response);
  response.stream.reset();
  flight.finish(response, ending);
}

/// Lets the call run on for as long as somebody has it, or may come for it.
Task<> keep(KeptCalls& kept_calls, std::shared_ptr<Call> call, Task<Response> running) {
  const auto flight = std::make_shared<Flight>(largest_kept_answer);
  const OnExit close([&] { end_unfinished(*flight, call->dialect()); });
  offer(kept_calls, *call, flight, call->earlier.learnt_timeout);
  call->caller.share_life([flight] { flight->note_life(); });
  call->caller.restart_timer();  // the retry's timer, at least

  auto filling = fill(*flight, *call, std::move(running));
  auto deserted = flight->until_deserted();
  co_await either(filling, deserted);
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
    const OnExit keep_if_timed_out([&] {
      if (running.done() || !timed_out(call, call.earlier.learnt_timeout)) return;
      if (call.attempts_made() == 0 && !call.repeatable()) return;  // it must not begin with nobody there
      // Its resend could not take it over, so both would go on, each with its own attempts.
      if (!is_generation(call) && !call.admission.marks.can_prove_resends()) return;
      Loop::current().spawn(keep(kept_calls_, call.shared_from_this(), std::move(running)));
    });
    co_return co_await running.boxed();
  }

  Task<Response> take_over_or_run(Call& call) {
    const std::string outline = outline_of(call, KnownBy::bytes);
    const std::string identity = co_await identity_of(call, KnownBy::bytes);
    co_await kept_calls_.until_identified(outline);

    const bool repeatable = call.repeatable();
    const auto may_take = [&](const KeptCall& kept) {
      return is_generation(call) || call.admission.marks.is_marked_resend_of(kept.count) ||
             call.admission.marks.unmarked_resends > 0;
    };
    const std::string context = context_of(call);
    const auto is_own = [&](const KeptCall& kept) { return may_take(kept) && kept.context == context; };
    auto taken = kept_calls_.take(outline + identity, is_own);
    if (!taken && !repeatable && kept_calls_.has(outline + identity, may_take)) co_return key_conflict(call.dialect());
    if (!taken) co_return co_await run(call);

    KeptCall& kept = *taken;
    auto subscription = kept.flight->subscribe(call.deadline());
    kept.interest.reset();
    if (!subscription && repeatable) co_return co_await run(call);
    if (!subscription) co_return not_replayable(call.dialect());

    call.trace.sharing = Sharing::rejoined;
    auto receiving = receive_shared(call, std::move(subscription));
    // A repeatable call that outlasts a second timer may be hung, so the next retry starts afresh.
    const OnExit offer_again([&] {
      if (!receiving.done() && !repeatable && timed_out(call, kept.learnt_timeout))
        offer(kept_calls_, call, kept.flight, kept.learnt_timeout);
    });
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
