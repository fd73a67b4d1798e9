#include "proxy/pipeline/attempt/gate/gate_layer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "proxy/pipeline/response/answer_end.hpp"

namespace backstop {
namespace {

/// Our own troubles do not, nor does a deadline that left the vendor little time.
bool speaks_of_vendor(Cause cause, const Call& call, TimePoint sent) {
  if (is_our_trouble(cause)) return false;
  const CallTimeouts& timeouts = call.timeouts();
  return cause != Cause::deadline || (!timeouts.total_from_caller && sent < call.arrival + timeouts.total / 10);
}

/// No timeout of ours may ever fire on an upstream that hangs, since its clients leave first.
Task<> watch_for_silence(Task<Outcome>& sending, const Call& call, GateVisit& visit) {
  const TimePoint sent = now();
  const auto timeout = call.timeouts().sdk_patience();
  if (!timeout || sent > call.arrival + *timeout / 2) co_return;
  // Signs of life start a client's timer again.
  const auto due = [&] { return std::max(call.caller.timer().began, call.arrival) + scaled(*timeout, 0.9); };
  while (now() < due()) {
    const bool done = co_await done_by(sending, due());
    if (done) co_return;
  }
  if (!call.history.shows_content) visit.report_silence();
}

Policy with_own_pacing(Policy policy, const PacingPolicy& own) {
  if (own.enabled) policy.pacing.enabled = own.enabled;
  if (own.requests_per_minute) policy.pacing.requests_per_minute = own.requests_per_minute;
  if (own.tokens_per_minute) policy.pacing.tokens_per_minute = own.tokens_per_minute;
  return policy;
}

Failure at_target(Failure failure, std::size_t target) {
  failure.target = target;
  return failure;
}

}  // namespace

/// One call's waits at several members. The first to end well ends the others at once, so that only one is charged.
class GateLayer::Race {
 public:
  explicit Race(Call& call) : call_(call), note_(call) {}

  void enter(std::unique_ptr<Passage> passage, const Slots& slots) {
    Entrant& entrant = entrants_.emplace_back(Entrant{std::move(passage)});
    (entrant.waiting = wait(entrant, slots)).start();
  }

  Task<> until_decided() {
    const auto is_out = [](const Entrant& entrant) { return !entrant.passage; };
    while (!winner && !std::ranges::all_of(entrants_, is_out)) co_await news_.wait_unless(false);
    note_.end();
  }

  const std::optional<Failure>& first_refusal() const { return entrants_.front().refusal; }

  std::unique_ptr<Passage> winner;

 private:
  struct Entrant {
    std::unique_ptr<Passage> passage;
    std::optional<Failure> refusal;
    Task<> waiting;
  };

  Task<> wait(Entrant& entrant, const Slots& slots) {
    entrant.refusal = co_await entrant.passage->wait_turn(call_, slots, note_);
    news_.notify();
    if (entrant.refusal) {
      entrant.refusal->target = std::exchange(entrant.passage, nullptr)->target();
      co_return;
    }
    winner = std::move(entrant.passage);
    for (Entrant& other : entrants_) {
      if (&other != &entrant) other.waiting = {};
      other.passage.reset();
    }
  }

  Call& call_;
  WaitNote note_;
  Signal news_;
  std::list<Entrant> entrants_;
};

std::string in_flight_limit_of(const Route& route, const Target& target) {
  return fmt::format("{} target {}", route.name, target.id);
}

GateLayer::GateLayer(SenderPtr next, const Route& route, const Rule& rule, GateTable& gates,
                     NamedTable<InFlightLimit>& queues)
    : next_(std::move(next)), gates_(gates), ways_(route.targets.size()) {
  if (const auto most = rule.policy.max_in_flight) shared_slots_ = {queues.get(rule.in_flight_limit), *most};
  for (const std::size_t index : rule.targets) {
    const Target& target = route.targets[index];
    ways_[index] = std::make_unique<Way>(Way{with_own_pacing(rule.policy, target.pacing), {route.name, index}});
    if (target.max_in_flight)
      ways_[index]->slots = {queues.get(in_flight_limit_of(route, target)), *target.max_in_flight};
  }
}

Task<Outcome> GateLayer::send(Call& call, const AttemptPlan& plan) {
  return plan.equals.empty() ? send_through(nullptr, call, plan) : send_to_first_with_room(call, plan);
}

Task<Outcome> GateLayer::send_to_first_with_room(Call& call, const AttemptPlan& plan) {
  Race race(call);
  for (std::size_t i = 0; i <= plan.equals.size() && !race.winner; ++i) {
    const std::size_t member = i == 0 ? plan.target : plan.equals[i - 1];
    race.enter(passage_to(member, call, plan), ways_[member]->slots);
  }
  co_await race.until_decided();
  const std::optional<Failure>& refusal = race.first_refusal();
  if (!race.winner) co_return *refusal;

  AttemptPlan decided = plan;
  decided.target = race.winner->target();
  if (decided.target != plan.target && plan.moved == Move::none)
    decided.moved = refusal ? move_after(verdict_of(*refusal)) : Move::no_room;
  co_return co_await send_through(std::move(race.winner), call, decided).boxed();
}

/// With no passage given, it has yet to wait its turn.
Task<Outcome> GateLayer::send_through(std::unique_ptr<Passage> given, Call& call, const AttemptPlan& plan) {
  const bool has_passed = given != nullptr;
  auto passage = has_passed ? std::move(given) : passage_to(plan.target, call, plan);
  WaitNote note(call);
  std::optional<Failure> refusal;
  if (!has_passed) refusal = co_await passage->wait_turn(call, ways_[plan.target]->slots, note);
  if (!refusal && shared_slots_.queue) refusal = co_await passage->take_shared_slot(call, shared_slots_, note);
  note.end();
  if (refusal) co_return at_target(std::move(*refusal), plan.target);
  refusal = passage->visit().enter();
  if (refusal && refusal->cause == Cause::cooling_down) {  // which began while it was in a queue
    passage.reset();
    co_return co_await send(call, plan).boxed();
  }
  if (refusal) co_return at_target(std::move(*refusal), plan.target);

  const TimePoint sent = now();
  auto sending = next_->send(call, plan);
  if (plan.elsewhere.if_down) co_await watch_for_silence(sending, call, passage->visit());
  auto box = co_await sending.boxed();
  Outcome& outcome = *box;
  auto* failure = std::get_if<Failure>(&outcome);
  if (failure != nullptr) failure->target = plan.target;
  if (failure != nullptr && !speaks_of_vendor(failure->cause, call, sent)) co_return std::move(box);

  const auto cooldown = passage->visit().report(outcome);
  // A 429 that we made up must not hold other replicas' calls.
  if (cooldown && !std::get<Response>(outcome).is_made_up) gates_.announce_cooldown(passage->key(), *cooldown);
  if (auto* response = std::get_if<Response>(&outcome)) {
    auto on_end = [passage = std::move(passage), began_well = !response->verdict.failed()](const Progress& ending) {
      if (began_well) passage->end(ending);
    };
    when_answer_ends(*response, std::move(on_end));
  }
  co_return std::move(box);
}

std::shared_ptr<SharedGate> GateLayer::gate_of(std::uint64_t key, std::size_t target, Call& call) {
  return gates_.gate(key, ways_[target]->user, call.model_at(call.target(target)));
}

std::unique_ptr<Passage> GateLayer::passage_to(std::size_t target, Call& call, const AttemptPlan& plan) {
  Way& way = *ways_[target];
  const std::uint64_t key = way.keys.key_of(call, call.target(target), way.policy.pacing);
  Applicant applicant = applicant_for(call, plan, call.target(target), way.policy);
  applicant.user = way.user.id;
  return std::make_unique<Passage>(target, key, gate_of(key, target, call), applicant);
}

Gate::Outlook GateLayer::outlook(Call& call, const AttemptPlan& plan, const Verdict& last) {
  Way& way = *ways_[plan.target];
  const Applicant retry = applicant_for(call, plan, call.target(plan.target), way.policy);
  const auto gate = gate_of(way.keys.key_of(call, call.target(plan.target), way.policy.pacing), plan.target, call);
  return gate->look([&](const Gate& it, TimePoint time) { return it.outlook(retry, last, time); });
}

}  // namespace backstop
