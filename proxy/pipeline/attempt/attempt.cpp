// One try at one upstream, under its timeouts.
#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/attempt_note.hpp"
#include "proxy/pipeline/attempt/confirm_answer.hpp"
#include "proxy/pipeline/attempt/inject_fault.hpp"
#include "proxy/pipeline/attempt/outbound_request.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

/// Gives the id of a new span, and makes that the upstream's parent.
std::uint64_t open_span(TraceContext context, Headers& headers) {
  context.span = Loop::current().random_bits() | 1U;
  // AWS's signature may cover the header.
  if (!contains(headers.get("authorization"), "traceparent")) headers.set("traceparent", context.header());
  return context.span;
}

class Attempt final : public Sender {
 public:
  Attempt(Transports transports, const SharedState& shared) : transports_(std::move(transports)), shared_(shared) {}

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    if (shared_.cut_off) co_return Failure{Cause::shutting_down, false, describe(Cause::shutting_down, call)};

    const TimeoutPolicy& policy = call.policy().timeouts;
    Exchange exchange{outbound_request(call, plan, shared_.secrets), policy.connect,
                      !call.operation().is_inference() && !is_idempotent(call.request.method),
                      plan.needs_new_connection, [&call] { call.caller.note_life(); }};
    if (auto refusal = check_keys(exchange.request, call.target(plan.target))) co_return std::move(*refusal);
    AttemptNote note(call, plan, exchange);
    if (call.trace.span) note.record().span = open_span(*call.trace.span, exchange.request.headers);

    const TimePoint start = now();
    std::optional<TimePoint> first_token;
    if (policy.first_token && call.facts.asks_for_stream()) first_token = start + *policy.first_token;
    const auto [limit, cause] = std::min({std::pair{call.deadline(), Cause::deadline},
                                          std::pair{start + call.timeouts().attempt, Cause::attempt_timeout},
                                          std::pair{first_token.value_or(never), Cause::first_token_timeout}},
                                         [](const auto& a, const auto& b) { return a.first < b.first; });

    Transport& transport = *transports_[plan.target];
    const auto fault = draw_fault(call.policy().faults);
    note.record().injected = fault;
    auto sending = fault ? send_with_fault(*fault, call, transport, exchange) : transport.send(exchange);
    const bool done = co_await done_by(sending, limit);
    auto box =
        done ? sending.boxed_result() : std::make_unique<Outcome>(Failure{cause, exchange.sent, describe(cause, call)});
    Outcome& outcome = *box;
    if (auto* response = std::get_if<Response>(&outcome)) {
      note.note_head(*response);
      response->target = plan.target;
      response->is_made_up = fault && !exchange.sent;
      if (call.route().has_fallbacks()) response->upstream_url = call.target(plan.target).shown_url();
      auto failure = co_await confirm_answer(call, *response, first_token);
      if (response->is_made_up) note_that_nothing_was_sent(response->verdict);
      if (failure) outcome = std::move(*failure);
    }
    note.ended_with(outcome);
    co_return std::move(box);
  }

 private:
  Transports transports_;
  const SharedState& shared_;
};

}  // namespace

SenderPtr attempt_layer(Transports transports, SharedState& shared) {
  return std::make_unique<Attempt>(std::move(transports), shared);
}

}  // namespace backstop
