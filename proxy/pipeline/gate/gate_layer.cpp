#include "proxy/pipeline/gate/gate_layer.hpp"

#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/gate/gate_visit.hpp"

namespace backstop {
namespace {

using Ticket = InFlightLimit::Ticket;

/// What an attempt holds until its answer has ended.
struct Passage {
  Passage(std::shared_ptr<SharedGate> gate, const Applicant& applicant) : visit(std::move(gate), applicant) {}

  void note_success(const AttemptRecord& attempt) {
    visit.report_whole(attempt.usage);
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
  const TimePoint deadline = fires_at < call.deadline() && !call.asks_for_stream() ? fires_at : call.deadline();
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

class GatedBody final : public Body {
 public:
  GatedBody(Call& call, Response& response, std::unique_ptr<Passage> passage)
      : call_(call),
        attempt_(response.attempt),
        began_well_(!response.verdict.failed()),
        passage_(std::move(passage)),
        inner_(std::move(response.stream)) {}

  Task<Progress> read(std::string& out) override {
    const Progress progress = co_await inner_->read(out);
    if (passage_ && progress.flow != Progress::more) finish(progress);
    co_return progress;
  }

  Task<bool> write(std::string_view bytes) override { return inner_->write(bytes); }

 private:
  void finish(Progress progress) {
    const auto passage = std::move(passage_);
    if (!began_well_) return;
    if (!progress.has_failed()) return passage->note_success(call_.trace.attempts[attempt_]);
    const Fault fault = call_.trace.cut_means;
    const bool is_vendors = progress.cause != Cause::deadline && !is_our_trouble(progress.cause) &&
                            !is_lasting(fault) && fault != Fault::rate_limit && fault != Fault::overload;
    if (is_vendors) passage->visit.report_cut();
  }

  Call& call_;
  std::size_t attempt_;
  bool began_well_;
  std::unique_ptr<Passage> passage_;
  std::unique_ptr<Body> inner_;
};

}  // namespace

GateLayer::GateLayer(SenderPtr next, const Route& route, GateTable& gates, std::shared_ptr<InFlightLimit> limit)
    : next_(std::move(next)), gates_(gates), limit_(std::move(limit)), keys_(route.upstreams.size()) {}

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

  if (auto* response = std::get_if<Response>(&outcome); response != nullptr && response->stream) {
    response->stream = std::make_unique<GatedBody>(call, *response, std::move(passage));
  } else if (response != nullptr && !response->verdict.failed()) {
    passage->note_success(call.trace.attempts[response->attempt]);
  }
  co_return std::move(box);
}

Gate::Outlook GateLayer::outlook(Call& call, const AttemptPlan& plan, const Verdict& last) {
  const Applicant retry = applicant_for(call, plan);
  const auto gate = gate_of(key_of(call, plan), call, plan);
  return gate->look([&](const Gate& it, TimePoint time) { return it.outlook(retry, last, time); });
}

}  // namespace backstop
