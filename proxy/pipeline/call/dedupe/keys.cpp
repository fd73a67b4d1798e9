// Makes all requests with one idempotency key subscribers of one call.
#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/call/dedupe/fingerprint.hpp"
#include "proxy/pipeline/call/dedupe/key_hash.hpp"
#include "proxy/pipeline/call/dedupe/share_call.hpp"

namespace backstop {
namespace {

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
    KeyNames names = names_of_key(call, fingerprint);
    co_return co_await share_call(call, std::move(names), WithoutClient::runs_on, *next_, shared_, largest_answer_);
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
