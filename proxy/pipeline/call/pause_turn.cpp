// Continues an Anthropic turn that stopped with pause_turn, and returns it as one message.
#include "policies/agents/paused_turn.hpp"
#include "proxy/pipeline/attempt/rewrite.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/response/gunzip.hpp"

namespace backstop {
namespace {

/// Time that is kept back from a continuation, so that the message so far still reaches an SDK that is listening.
constexpr int sdk_margin_divisor = 20;
constexpr std::size_t largest_container = 1 * mib;

bool is_paused(const Response& response) {
  return response.status == 200 && !response.stream && response.stop_reason == "pause_turn";
}

class PauseTurn final : public Handler {
 public:
  explicit PauseTurn(std::unique_ptr<RetryLoop> next) : next_(std::move(next)) {}

  Task<Response> handle(Call& call) override {
    return call.operation().may_pause && call.request.body ? see_through(call) : next_->handle(call);
  }

 private:
  Task<Response> see_through(Call& call) {
    Response message = co_await next_->handle(call);
    for (int turn = 0; turn < call.policy().pause_turn.max_continuations && is_paused(message); ++turn) {
      auto longer = co_await continued(call, message);
      if (!longer) break;
      message = std::move(*longer);
    }
    if (is_paused(message)) call.trace.stop_reason = "pause_turn";
    co_return std::move(message);
  }

  Task<std::optional<Response>> continued(Call& call, const Response& paused) {
    std::string earlier_buffer;
    const auto earlier = legible_body(paused, earlier_buffer);
    // With the model of the upstream that began the turn, since edits move what follows them.
    const auto body = co_await body_for(call, call.target(paused.target));
    const SurveyedBody request = co_await survey(*body);
    if (request.container.length > largest_container) co_return std::nullopt;
    auto next = continuation_of(request, body->text_at(request.container), earlier);
    const TimePoint limit = std::min(
        call.deadline(), call.caller.timer().fires_at() - call.timeouts().declared.value_or(0s) / sdk_margin_divisor);
    if (!next || now() >= limit) co_return std::nullopt;

    AttemptPlan plan{{paused.target},
                     AttemptRecord::Role::continuation,
                     Payload::edited(body, std::move(next->edits)),
                     !next->names_container || call.policy().repeatable.value_or(false)};
    auto answer = co_await within(limit, next_->run(call, std::move(plan)));
    if (!answer || answer->gave_up) co_return std::nullopt;

    Response& later = *answer;
    std::string later_buffer;
    auto joined = join_messages(earlier, legible_body(later, later_buffer));
    if (!joined) co_return std::nullopt;
    later.body = std::move(*joined);
    later.lease.hold(later.body.size());
    later.headers.remove("content-encoding");
    co_return std::move(later);
  }

  std::unique_ptr<RetryLoop> next_;
};

}  // namespace

HandlerPtr pause_turn_layer(std::unique_ptr<RetryLoop> next) { return std::make_unique<PauseTurn>(std::move(next)); }

}  // namespace backstop
