#include "proxy/pipeline/attempt/gate/passage.hpp"

namespace backstop {
namespace {

using Ticket = InFlightLimit::Ticket;

bool is_vendors_cut(const Progress& cut) {
  return cut.cause != Cause::deadline && !is_our_trouble(cut.cause) && !is_lasting(cut.fault) &&
         cut.fault != Fault::rate_limit && cut.fault != Fault::overload;
}

Task<std::optional<Failure>> queue_up(Call& call, const Slots& slots, std::optional<Ticket>& ticket, WaitNote& note) {
  // A client's timer starts again with each event of a stream.
  const TimePoint fires_at = call.caller.timer().fires_at();
  const TimePoint deadline = fires_at < call.deadline() && !call.facts.asks_for_stream() ? fires_at : call.deadline();
  ticket.emplace(*slots.queue, slots.count, deadline);
  if (ticket->state() == Ticket::State::queued) {
    note.wait_for(WaitReason::queue);
    auto turn = ticket->turn();
    co_await done_by(turn, call.deadline());
  }
  if (ticket->state() == Ticket::State::admitted) co_return std::nullopt;
  co_return Failure{Cause::queue_timeout, false,
                    "the call had no time left to finish, after queueing behind max_in_flight"};
}

}  // namespace

Task<std::optional<Failure>> Passage::wait_turn(Call& call, const Slots& slots, WaitNote& note) {
  return slots.queue ? wait_with_slot(call, slots, note) : visit_.pass(note);
}

Task<std::optional<Failure>> Passage::wait_with_slot(Call& call, const Slots& slots, WaitNote& note) {
  // The gate charges for a pass, so that comes last, unless it could park the call with a slot in its hand.
  std::optional<Failure> refusal;
  const bool may_park = visit_.may_park();
  if (may_park) refusal = co_await visit_.pass(note);
  if (!refusal) refusal = co_await queue_up(call, slots, own_ticket_, note);
  if (!refusal && !may_park) refusal = co_await visit_.pass(note);
  co_return std::move(refusal);
}

Task<std::optional<Failure>> Passage::take_shared_slot(Call& call, const Slots& slots, WaitNote& note) {
  return queue_up(call, slots, shared_ticket_, note);
}

void Passage::end(const Progress& ending) {
  if (ending.flow == Progress::more) return;  // its client left
  if (ending.has_failed()) {
    if (is_vendors_cut(ending)) visit_.report_cut();
    return;
  }
  visit_.report_whole(ending.usage);
  if (own_ticket_) own_ticket_->note_success();
  if (shared_ticket_) shared_ticket_->note_success();
}

}  // namespace backstop
