#include "proxy/pipeline/attempt/gate/gate_layer.hpp"

#include "proxy/pipeline/attempt/gate/gate_visit.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/answer_end.hpp"

namespace backstop {
namespace {

using Ticket = InFlightLimit::Ticket;

bool is_vendors_cut(const Progress& cut) {
  return cut.cause != Cause::deadline && !is_our_trouble(cut.cause) && !is_lasting(cut.fault) &&
         cut.fault != Fault::rate_limit && cut.fault != Fault::overload;
}

/// What an attempt holds until its answer has ended.
struct Passage {
  Passage(std::shared_ptr<SharedGate> gate, const Applicant& applicant) : visit(std::move(gate), applicant) {}

  void end(const Progress& ending) {
    if (ending.flow == Progress::more) return;  // its client left
    if (ending.has_failed()) {
      if (is_vendors_cut(ending)) visit.report_cut();
      return;
    }
    visit.report_whole(ending.usage);
    if (ticket) ticket->note_success();
  }

  GateVisit visit;
  std::optional<Ticket> ticket;
};

/// Our own troubles do not, nor does a deadline that left the vendor little time.
bool speaks_of_vendor(Cause cause, const Call& call, TimePoint sent) {
  if (is_our_trouble(cause)) return false;
  const CallTimeouts& timeouts = call.timeouts();
  return cause != Cause::deadline || (!timeouts.total_from_caller && sent < call.arrival + timeouts.total / 10);
}

Task<std::optional<Failure>> queue_up(Call& call, InFlightLimit& limit, std::optional<Ticket>& ticket) {
  // A client's timer starts again with each event of a stream.
  const TimePoint fires_at = call.caller.timer().fires_at();
  const TimePoint deadline = fires_at < call.deadline() && !call.facts.asks_for_stream() ? fires_at : call.deadline();
  ticket.emplace(limit, *call.policy().max_in_flight, deadline);
  if (ticket->state() == Ticket::State::queued) {
    const Call::Waiting waiting(call, WaitReason::queue);
    auto turn = ticket->turn();
    co_await done_by(turn, call.deadline());
  }
  if (ticket->state() == Ticket::State::admitted) co_return std::nullopt;
  co_return Failure{Cause::queue_timeout, false,
                    "the call had no time left to finish, after queueing behind max_in_flight"};
}

}  // namespace

GateLayer::GateLayer(SenderPtr next, const Route& route, GateTable& gates, std::shared_ptr<InFlightLimit> limit)
    : next_(std::move(next)), gates_(gates), limit_(std::move(limit)), keys_(route.targets.size()) {}

Task<Outcome> GateLayer::send(Call& call, const AttemptPlan& plan) {
  const std::uint64_t key = key_of(call, plan);
  auto passage = std::make_unique<Passage>(gate_of(key, call, plan), applicant_for(call, plan));
  std::optional<Failure> refusal = co_await passage->visit.pass(call);
  if (!refusal && limit_) refusal = co_await queue_up(call, *limit_, passage->ticket);
  if (!refusal) refusal = passage->visit.enter();
  if (refusal) co_return std::move(*refusal);

  const TimePoint sent = now();
  auto box = co_await next_->send(call, plan).boxed();
  Outcome& outcome = *box;
  const auto* failure = std::get_if<Failure>(&outcome);
  if (failure != nullptr && !speaks_of_vendor(failure->cause, call, sent)) co_return std::move(box);
  const auto cooldown = passage->visit.report(outcome);
  // A 429 that we made up must not hold other replicas' calls.
  if (cooldown && !std::get<Response>(outcome).is_made_up) gates_.announce_cooldown(key, *cooldown);

  if (auto* response = std::get_if<Response>(&outcome)) {
    auto on_end = [passage = std::move(passage), began_well = !response->verdict.failed()](const Progress& ending) {
      if (began_well) passage->end(ending);
    };
    when_answer_ends(*response, std::move(on_end));
  }
  co_return std::move(box);
}

Gate::Outlook GateLayer::outlook(Call& call, const AttemptPlan& plan, const Verdict& last) {
  const Applicant retry = applicant_for(call, plan);
  const auto gate = gate_of(key_of(call, plan), call, plan);
  return gate->look([&](const Gate& it, TimePoint time) { return it.outlook(retry, last, time); });
}

}  // namespace backstop
