#include "proxy/pipeline/call/dedupe/rejoin_offer.hpp"

#include "proxy/pipeline/call/dedupe/call_identity.hpp"

namespace backstop {
namespace {

/// Frees a note's flight when nobody has come for it in time.
Task<> expire(EarlierCalls<KeptCall>& kept_calls, EarlierCalls<KeptCall>::Ticket ticket,
              Task<std::string> identifying) {
  co_await kept_calls.identify(ticket, std::move(identifying));
  while (const auto until = kept_calls.expiry(ticket)) co_await sleep_until(*until);
}

}  // namespace

void RejoinOffer::renew() {
  const TimePoint end = now() + *call_.policy().timeouts.rejoin;
  const bool has_left = call_.caller.has_left();
  if (ticket_) {
    kept_calls_.change(*ticket_, [&](KeptCall& kept, TimePoint& until) {
      kept.client_has_left = has_left;
      until = end;
    });
    return;
  }
  KeptCall kept{flight_,         flight_->subscribe(never), call_.admission.marks.count,
                learnt_timeout_, context_of(call_),         has_left};
  ticket_ = kept_calls_.add(outline_of(call_, KnownBy::bytes), std::move(kept), end);
  Loop::current().spawn(expire(kept_calls_, *ticket_, identity_of(call_, KnownBy::bytes)));
}

void RejoinOffer::withdraw() {
  if (ticket_) kept_calls_.change(*ticket_, [](KeptCall& /*kept*/, TimePoint& until) { until = now(); });
}

}  // namespace backstop
