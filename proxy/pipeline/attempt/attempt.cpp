// One try at one target, under its timeouts.
#include "proxy/pipeline/attempt/attempt_note.hpp"
#include "proxy/pipeline/attempt/auth/authorize.hpp"
#include "proxy/pipeline/attempt/inject_fault.hpp"
#include "proxy/pipeline/attempt/rewrite.hpp"
#include "proxy/pipeline/call/spend/bill.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/confirm_answer.hpp"
#include "proxy/pipeline/response/foreign_answer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Gives the id of a new span, and makes that the upstream's parent.
std::uint64_t open_span(TraceContext context, Headers& headers) {
  context.span = Loop::current().random_bits() | 1U;
  // AWS's signature may cover the header.
  if (!contains(headers.get("authorization"), "traceparent")) headers.set("traceparent", context.header());
  return context.span;
}

/// When an attempt must have its response's head, and what it is called if it has not.
struct HeadLimit {
  TimePoint time;
  Cause cause;
};

HeadLimit head_limit(const Call& call, std::optional<TimePoint> first_token) {
  const std::array<HeadLimit, 3> limits{{{call.deadline(), Cause::deadline},
                                         {now() + call.timeouts().attempt, Cause::attempt_timeout},
                                         {first_token.value_or(never), Cause::first_token_timeout}}};
  return std::ranges::min(limits, {}, &HeadLimit::time);
}

class Attempt final : public Sender {
 public:
  Attempt(const Route& route, Transports transports, SharedState& shared)
      : transports_(std::move(transports)), shared_(shared) {
    for (const Target& target : route.targets) authorizers_.emplace_back(target, shared);
  }

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    return authorizers_[plan.target].has_source() ? send_with_credential(call, plan) : send_once(call, plan, nullptr);
  }

 private:
  Task<Outcome> send_with_credential(Call& call, const AttemptPlan& plan) {
    const Authorizer& authorizer = authorizers_[plan.target];
    const CredentialCache::Found first = co_await authorizer.obtain(call);
    if (!first.credential)
      co_return Failure{Cause::no_credential, false, "auth has no credential to send: " + first.error};
    auto box = co_await send_once(call, plan, first.credential.get()).boxed();
    if (!verdict_of(*box).wants_new_credential) co_return std::move(box);

    const CredentialCache::Found second = co_await authorizer.obtain(call, first.credential.get());
    if (!second.credential || second.credential->is_same_as(*first.credential)) co_return std::move(box);
    ++call.history.uncounted;
    AttemptPlan again = plan;
    again.role = AttemptRecord::Role::retry;
    again.moved = Move::none;
    co_return co_await send_once(call, again, second.credential.get()).boxed();
  }

  Task<Outcome> send_once(Call& call, const AttemptPlan& plan, const Credential* credential) {
    if (shared_.cut_off) co_return Failure{Cause::shutting_down, false, describe(Cause::shutting_down, call)};

    const Target& target = call.target(plan.target);
    auto body = plan.body ? plan.body : call.request.body;
    if (!plan.body && may_change_body(target)) body = co_await body_for(call, target);

    const TimeoutPolicy& policy = call.policy().timeouts;
    Exchange exchange{
        .request = rewrite_request(call, plan, std::move(body)),
        .connect_timeout = connect_timeout(policy, call.earlier.missed_connects + call.history.missed_connects),
        .costly_to_lose = !call.operation().is_inference() && !is_idempotent(call.request.method),
        .needs_new_connection = plan.needs_new_connection,
        .on_sign_of_life = [&call] { call.caller.note_life(); }};
    const std::uint64_t span = call.trace.span ? open_span(*call.trace.span, exchange.request.headers) : 0;
    std::optional<Failure> failure = co_await authorizers_[plan.target].authorize(exchange.request, credential);
    if (failure) co_return std::move(*failure);

    const auto fault = draw_fault(call.policy().faults);
    AttemptNote note(call, plan, exchange);
    note.record().span = span;
    note.record().injected = fault;

    std::optional<TimePoint> first_token;
    if (policy.first_token && call.facts.asks_for_stream()) first_token = now() + *policy.first_token;
    const HeadLimit limit = head_limit(call, first_token);
    Transport& transport = *transports_[plan.target];
    auto sending = fault ? send_with_fault(*fault, call, transport, exchange) : transport.send(exchange);
    const bool in_time = co_await done_by(sending, limit.time);
    auto box = in_time ? sending.boxed_result()
                       : std::make_unique<Outcome>(Failure{limit.cause, exchange.sent, describe(limit.cause, call)});

    if (auto* response = std::get_if<Response>(box.get())) {
      note.note_head(*response);
      response->target = plan.target;
      response->is_made_up = fault && !exchange.sent;
      if (call.admission.rule->targets.size() > 1 || target.is_member()) response->upstream = target.shown();
      const Carriage carriage = carriage_to(target, call.dialect(), call.request.path());
      if (carriage == Carriage::to_bedrock) unwrap_claude_events(*response);
      if (call.is_metered()) measure_written_text(call, *response);
      failure = co_await confirm_answer(call, *response, first_token);
      if (response->is_made_up) note_that_nothing_was_sent(response->verdict);
      if (response->status >= 400 && target.role != Target::Role::primary)
        note.record().fix = adapt_error(call, *response, carriage);
      if (failure) *box = std::move(*failure);
    }
    note.ended_with(*box);
    co_return std::move(box);
  }

  Transports transports_;  // for each target, as the next are
  std::vector<Authorizer> authorizers_;
  const SharedState& shared_;
};

}  // namespace

SenderPtr attempt_layer(const Route& route, Transports transports, SharedState& shared) {
  return std::make_unique<Attempt>(route, std::move(transports), shared);
}

}  // namespace backstop
