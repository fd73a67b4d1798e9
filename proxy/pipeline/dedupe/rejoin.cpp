// Keeps a call whose SDK timed out, and hands it to that SDK's retry.
#include "policies/text/strings.hpp"
#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/dedupe/fingerprint.hpp"

namespace backstop {
namespace {

constexpr std::uint64_t largest_kept_answer = 32 * mib;
constexpr Duration interest_poll = 50ms;
constexpr Duration identity_poll = 5ms;

int retry_count(const Call& call) {
  return parse_number<int>(call.request.headers.get("x-stainless-retry-count")).value_or(0);
}

bool timed_out(const Call& call) { return call.caller.has_left() && sdk_will_resend(call.timeouts(), call.elapsed()); }

Task<std::string> identity_of(const Call& call) {
  const std::string fingerprint = co_await fingerprint_of(call.request);
  co_return Sha256().add_field(call.route().name).add_field(credentials_of(call.request)).add(fingerprint).digest();
}

Task<> fill(Flight& flight, Call& call, Task<Response> running) {
  Response response = co_await running;
  if (response.stream) call.release_request();
  auto ending = co_await flight.relay(response);
  flight.finish(response, std::move(ending));
}

/// Lets the call run on for as long as somebody has it, or may come for it.
Task<> keep(KeptCalls& kept_calls, std::shared_ptr<Call> call, Task<Response> running) {
  const auto flight = std::make_shared<Flight>(largest_kept_answer);
  const auto kept = kept_calls.keep(flight, retry_count(*call), now() + *call->policy().timeouts.rejoin);
  const OnExit close([&, &dialect = call->dialect()] {
    kept_calls.remove(kept);
    end_unfinished(*flight, dialect);
  });
  call->caller.share_life([flight] { flight->note_life(); });
  call->caller.restart_timer();  // the retry's timer, at least
  std::string identity = co_await identity_of(*call);
  kept_calls.identify(*kept, std::move(identity));

  for (auto filling = fill(*flight, *call, std::move(running)); !filling.done();) {
    if (kept_calls.remove_if_unwanted(kept)) co_return;
    co_await done_by(filling, now() + interest_poll);
  }
  call.reset();  // its line in the log need not wait
  while (!kept_calls.remove_if_unwanted(kept)) co_await sleep_for(interest_poll);
}

class Rejoin final : public Handler {
 public:
  Rejoin(HandlerPtr next, KeptCalls& kept_calls) : next_(std::move(next)), kept_calls_(kept_calls) {}

  Task<Response> handle(Call& call) override {
    if (call.admission.key || !call.timeouts().declared || call.request.wants_websocket) return next_->handle(call);
    return kept_calls_.empty() || retry_count(call) < 1 ? run(call) : take_over_or_run(call);
  }

 private:
  Task<Response> run(Call& call) {
    auto running = next_->handle(call);
    const OnExit keep_if_timed_out([&] {
      if (!running.done() && timed_out(call))
        Loop::current().spawn(keep(kept_calls_, call.shared_from_this(), std::move(running)));
    });
    co_return co_await running;
  }

  Task<Response> take_over_or_run(Call& call) {
    const std::string identity = co_await identity_of(call);
    auto kept = kept_calls_.take(identity, retry_count(call));
    for (bool settled = false; !kept && !settled;) {
      settled = kept_calls_.all_identified();
      if (!settled) co_await sleep_for(identity_poll);
      kept = kept_calls_.take(identity, retry_count(call));
    }
    if (!kept) co_return co_await run(call);

    // A repeatable call that outlasts a second timer may be hung, so the next retry starts afresh.
    const bool repeatable = call.repeatable();
    const OnExit give_back([&] {
      kept_calls_.give_back(*kept, !repeatable && timed_out(call) ? now() + *call.policy().timeouts.rejoin : now());
    });
    auto subscription = kept->flight->subscribe(call.deadline());
    if (!subscription && repeatable) co_return co_await run(call);
    if (!subscription) co_return not_replayable(call.dialect());
    call.trace.sharing = Sharing::rejoined;
    co_return co_await receive_shared(call, std::move(subscription));
  }

  HandlerPtr next_;
  KeptCalls& kept_calls_;
};

}  // namespace

HandlerPtr rejoin_layer(HandlerPtr next, KeptCalls& kept_calls) {
  return std::make_unique<Rejoin>(std::move(next), kept_calls);
}

}  // namespace backstop
