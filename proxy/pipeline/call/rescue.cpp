// Keeps a client listening whose own timer would end the call too soon.
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/response/read_ahead.hpp"

namespace backstop {
namespace {

constexpr Duration rescue_heartbeat = 3ms;
constexpr int most_rescues = 128;

/// Node's fetch fails after five minutes without a response head, whatever timeout its SDK was given.
constexpr Duration node_heartbeat = 20s;

class Rescue final : public Handler {
 public:
  Rescue(HandlerPtr next, std::atomic<int>& rescues) : next_(std::move(next)), rescues_(rescues) {}

  Task<Response> handle(Call& call) override {
    if (!call.admission.takes_102) return next_->handle(call);
    const KnownClient& client = *call.admission.client;
    if (client.runs_on_node && !call.request.wants_websocket) call.caller.need_heartbeat(node_heartbeat);
    const bool can_be_rescued = call.timeouts().mistake == UnitMistake::too_short && client.restarts_timer_on_102 &&
                                client.counts_milliseconds && call.policy().timeouts.on_too_short == OnTooShort::rescue;
    return can_be_rescued ? rescue(call) : next_->handle(call);
  }

 private:
  Task<Response> rescue(Call& call) {
    if (++rescues_ > most_rescues) {
      --rescues_;
      co_return co_await next_->handle(call);
    }
    const OnExit uncount([this] { --rescues_; });
    call.trace.rescued = true;
    call.caller.need_heartbeat(rescue_heartbeat);
    Response response = co_await next_->handle(call);
    // Nothing can be sent between a stream's events without changing its bytes, so it is delivered in one go.
    if (response.stream && response.status != 101) co_await gather(response);
    co_return std::move(response);
  }

  HandlerPtr next_;
  std::atomic<int>& rescues_;
};

}  // namespace

HandlerPtr rescue_layer(HandlerPtr next, SharedState& shared) {
  return std::make_unique<Rescue>(std::move(next), shared.rescues);
}

}  // namespace backstop
