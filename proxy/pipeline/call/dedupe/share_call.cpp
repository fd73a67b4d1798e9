#include "proxy/pipeline/call/dedupe/share_call.hpp"

#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/call/dedupe/keyed_call.hpp"

namespace backstop {
namespace {

Task<> while_wanted(Task<> running, std::shared_ptr<Flight> flight) {
  auto deserted = flight->until_deserted();
  co_await either(running, deserted);
  if (flight->is_finished()) co_await running;  // it may still be telling the store
}

}  // namespace

Task<Response> share_call(Call& call, KeyNames names, WithoutClient fate, Handler& next, SharedState& shared,
                          std::uint64_t largest_answer) {
  const Claim& claim = names.claim;
  call.trace.key_id = key_id(claim.key);
  // With all three in the id, only the store judges a mismatch, and a wrong request cannot fail the right one.
  std::string id = claim.key + claim.fingerprint + claim.context;
  auto joined = shared.flights.join(id, largest_answer, call.deadline());
  if (!joined.subscription && call.repeatable()) co_return co_await next.handle(call);
  if (!joined.subscription) co_return not_replayable(call.dialect());

  if (joined.started) {
    call.caller.share_life([flight = joined.started] { flight->note_life(); });
    KeyedCall keyed{call.shared_from_this(), joined.started, std::move(id), std::move(names.claim),
                    std::move(names.earlier)};
    auto running = run_keyed_call(std::move(keyed), next, shared);
    Loop::current().spawn(fate == WithoutClient::runs_on ? std::move(running)
                                                         : while_wanted(std::move(running), joined.started));
    auto response = co_await Flight::Subscription::receive(std::move(joined.subscription));
    co_return std::move(*response);
  }

  Response response = co_await receive_shared(call, std::move(joined.subscription));
  if (!response.refused_by_us) {
    call.trace.sharing = Sharing::joined;
    response.replayed = true;
    response.headers.remove("set-cookie");  // as in a stored answer
  }
  co_return std::move(response);
}

}  // namespace backstop
