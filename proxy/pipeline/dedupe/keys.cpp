// Makes all requests with one idempotency key subscribers of one call.
#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/dedupe/fingerprint.hpp"
#include "proxy/pipeline/dedupe/keyed_call.hpp"

namespace backstop {
namespace {

Claim claim_for(Call& call, const std::string& fingerprint) {
  const IdempotencyPolicy& policy = call.policy().idempotency;
  Sha256 key;
  key.add_field(call.route().name).add_field(credentials_of(call.request)).add_field(*call.admission.key);
  if (policy.on_mismatch == OnMismatch::separate) key.add_field(fingerprint);
  const auto owner = static_cast<std::int64_t>(Loop::current().random_bits() >> 2U) + 1;
  return {key.digest(), fingerprint, owner, policy.ttl, {call.repeatable(), policy.upstream_honors_keys}};
}

class Keys final : public Handler {
 public:
  Keys(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer)
      : next_(std::move(next)), shared_(shared), largest_answer_(largest_answer) {}

  Task<Response> handle(Call& call) override {
    if (call.admission.key && !call.request.wants_websocket) return share(call);
    if (call.policy().idempotency.require_key && !call.repeatable()) return ready(key_required(call.dialect()));
    return next_->handle(call);
  }

 private:
  Task<Response> share(Call& call) {
    const std::string fingerprint = co_await fingerprint_of(call.request);
    Claim claim = claim_for(call, fingerprint);
    // With the fingerprint in the id, only the store judges a mismatch, and a wrong body cannot fail the right one.
    std::string id = claim.key + fingerprint;
    auto joined = shared_.flights.join(id, largest_answer_, call.deadline());
    if (!joined.subscription && call.repeatable()) co_return co_await next_->handle(call);
    if (!joined.subscription) co_return not_replayable(call.dialect());

    if (joined.started) {
      call.caller.share_life([flight = joined.started] { flight->note_life(); });
      KeyedCall keyed{call.shared_from_this(), joined.started, std::move(id), std::move(claim), largest_answer_};
      Loop::current().spawn(run_keyed_call(std::move(keyed), *next_, shared_));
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

  HandlerPtr next_;
  SharedState& shared_;
  std::uint64_t largest_answer_;
};

}  // namespace

HandlerPtr keys_layer(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer) {
  return std::make_unique<Keys>(std::move(next), shared, largest_answer);
}

}  // namespace backstop
