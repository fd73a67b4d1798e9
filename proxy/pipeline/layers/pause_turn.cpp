// Continues an Anthropic turn that stopped with pause_turn, and returns it as one message.
#include "policies/agents/paused_turn.hpp"
#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {
namespace {

/// Time that is kept back from a continuation, so that the message so far still reaches an SDK that is listening.
constexpr int sdk_margin_divisor = 20;

bool is_paused(const Response& response) {
  return response.status == 200 && !response.stream && response.headers.get("backstop-stop-reason") == "pause_turn";
}

class PauseTurn final : public Handler {
 public:
  explicit PauseTurn(HandlerPtr next) : next_(std::move(next)) {}

  Task<Outcome> handle(Call& call) override {
    return call.operation().may_pause && call.request.body ? see_through(call) : next_->handle(call);
  }

 private:
  Task<Outcome> see_through(Call& call) {
    Outcome outcome = co_await next_->handle(call);
    auto& message = std::get<Response>(outcome);
    for (int turn = 0; turn < call.policy().pause_turn.max_continuations && is_paused(message); ++turn) {
      auto longer = co_await continued(call, message);
      if (!longer) break;
      message = std::move(*longer);
    }
    if (is_paused(message)) call.trace.stop_reason = "pause_turn";
    co_return std::move(outcome);
  }

  Task<std::optional<Response>> continued(Call& call, const Response& paused) {
    std::string earlier_buffer;
    const auto earlier = legible_body(paused, earlier_buffer);
    std::optional<std::string> body;
    call.request.body->inspect([&](std::string_view request) { body = continuation_request(request, earlier); });
    const TimePoint limit = std::min(
        call.deadline(), call.caller.listens_until() - call.timeouts().declared.value_or(0s) / sdk_margin_divisor);
    if (!body || now() >= limit) co_return std::nullopt;

    call.continuation = Payload::of(*body);
    call.next_role = AttemptRecord::Role::continuation;
    call.upstream_index = 0;
    auto outcome = co_await within(limit, next_->handle(call));
    if (!outcome || !is_success(*outcome)) co_return std::nullopt;

    auto& later = std::get<Response>(*outcome);
    std::string later_buffer;
    auto joined = join_messages(earlier, legible_body(later, later_buffer));
    if (!joined) co_return std::nullopt;
    later.body = std::move(*joined);
    later.headers.remove("content-encoding");
    co_return std::move(later);
  }

  HandlerPtr next_;
};

}  // namespace

HandlerPtr pause_turn_layer(HandlerPtr next) { return std::make_unique<PauseTurn>(std::move(next)); }

}  // namespace backstop
