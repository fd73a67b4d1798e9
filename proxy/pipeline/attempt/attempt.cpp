// One try at one upstream, under its timeouts.
#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/confirm_answer.hpp"
#include "proxy/pipeline/attempt/inject_fault.hpp"
#include "proxy/pipeline/attempt/outbound_request.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

using State = AttemptRecord::State;

/// What the vendor's support asks for.
std::string vendor_request_id(const Headers& headers) {
  for (const std::string_view name : {"x-request-id", "request-id", "apim-request-id", "x-amzn-requestid",
                                      "x-goog-request-id", "mistral-correlation-id", "x-ds-trace-id"}) {
    if (const auto id = headers.find(name)) return printable(*id, 128);
  }
  return {};
}

/// Gives the id of a new span, and makes that the upstream's parent.
std::uint64_t open_span(TraceContext context, Headers& headers) {
  context.span = Loop::current().random_bits() | 1U;
  // AWS's signature may cover the header.
  if (!contains(headers.get("authorization"), "traceparent")) headers.set("traceparent", context.header());
  return context.span;
}

/// Keeps an attempt's record true however the attempt ends, by cancellation too.
class AttemptNote {
 public:
  AttemptNote(Call& call, const AttemptPlan& plan, const Exchange& exchange)
      : call_(call), exchange_(exchange), index_(call.trace.attempts.size()) {
    call.trace.attempts.push_back({.role = plan.role,
                                   .start = call.elapsed(),
                                   .upstream = plan.upstream,
                                   .model = call.upstream(plan.upstream).model});
    call.enter(Stage::response);
  }
  AttemptNote(const AttemptNote&) = delete;

  ~AttemptNote() {
    if (record().state == State::under_way) close(State::cancelled, nullptr);
  }

  AttemptRecord& record() { return call_.trace.attempts[index_]; }

  void note_head(Response& response) {
    response.attempt = index_;
    record().vendor_request_id = vendor_request_id(response.headers);
  }

  void ended_with(const Outcome& outcome) {
    const Verdict verdict = verdict_of(outcome);
    const auto* response = std::get_if<Response>(&outcome);
    if (response != nullptr) {
      record().status = response->status < 400 && verdict.failed() ? verdict.status : response->status;
      record().fault = verdict.fault;
      if (verdict.failed()) record().error_code = verdict.code;
    } else {
      record().cause = std::get<Failure>(outcome).cause;
    }
    close(verdict.failed() ? State::failed : response->stream ? State::streaming : State::answered, &verdict);
    call_.note_attempts_end(record(), outcome);
  }

 private:
  void close(State state, const Verdict* verdict) {
    AttemptRecord& attempt = record();
    attempt.state = state;
    attempt.length = call_.elapsed() - attempt.start;
    attempt.may_have_acted = exchange_.sent && (state != State::failed || verdict->may_have_acted);
    attempt.may_be_billed =
        call_.operation().is_inference() && exchange_.sent && (verdict == nullptr || verdict->signals_outage);
  }

  Call& call_;
  const Exchange& exchange_;
  std::size_t index_;
};

class Attempt final : public Sender {
 public:
  Attempt(Transports transports, const SharedState& shared) : transports_(std::move(transports)), shared_(shared) {}

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    if (shared_.cut_off) co_return Failure{Cause::shutting_down, false, describe(Cause::shutting_down, call)};

    const TimeoutPolicy& policy = call.policy().timeouts;
    Exchange exchange{outbound_request(call, plan, shared_.secrets), policy.connect,
                      !call.operation().is_inference() && !is_idempotent(call.request.method),
                      plan.needs_new_connection, [&call] { call.caller.note_life(); }};
    if (auto refusal = check_keys(exchange.request, call.upstream(plan.upstream))) co_return std::move(*refusal);
    AttemptNote note(call, plan, exchange);
    if (call.trace.span) note.record().span = open_span(*call.trace.span, exchange.request.headers);

    const TimePoint start = now();
    std::optional<TimePoint> first_token;
    if (policy.first_token && call.asks_for_stream()) first_token = start + *policy.first_token;
    const auto [limit, cause] = std::min({std::pair{call.deadline(), Cause::deadline},
                                          std::pair{start + call.timeouts().attempt, Cause::attempt_timeout},
                                          std::pair{first_token.value_or(never), Cause::first_token_timeout}},
                                         [](const auto& a, const auto& b) { return a.first < b.first; });

    Transport& transport = *transports_[plan.upstream];
    const auto fault = note.record().injected = draw_fault(call.policy().faults);
    auto sending = fault ? send_with_fault(*fault, call, transport, exchange) : transport.send(exchange);
    const bool done = co_await done_by(sending, limit);
    auto box =
        done ? sending.boxed_result() : std::make_unique<Outcome>(Failure{cause, exchange.sent, describe(cause, call)});
    Outcome& outcome = *box;
    if (auto* response = std::get_if<Response>(&outcome)) {
      note.note_head(*response);
      response->upstream = plan.upstream;
      if (call.route().upstreams.size() > 1) response->upstream_url = call.upstream(plan.upstream).shown_url();
      auto failure = co_await confirm_answer(call, *response, first_token);
      if (failure) outcome = std::move(*failure);
    }
    if (auto* made_up = fault && !exchange.sent ? std::get_if<Response>(&outcome) : nullptr)
      note_that_nothing_was_sent(made_up->verdict);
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
