#pragma once

#include <memory>
#include <optional>

#include "proxy/core/call.hpp"
#include "proxy/pipeline/call/dedupe/earlier_calls.hpp"
#include "proxy/pipeline/call/dedupe/resend_notes.hpp"

namespace backstop {

/// Lets the next send of a request find the flight that the request waits for. The offer outlives this object.
class RejoinOffer {
 public:
  RejoinOffer(EarlierCalls<KeptCall>& kept_calls, const Call& call, std::shared_ptr<Flight> flight,
              std::optional<Duration> learnt_timeout)
      : kept_calls_(kept_calls), call_(call), flight_(std::move(flight)), learnt_timeout_(learnt_timeout) {}

  /// Makes it stand for `timeouts.rejoin` from now, unless a resend has taken it.
  void renew();
  void withdraw();

  std::optional<Duration> learnt_timeout() const { return learnt_timeout_; }

 private:
  EarlierCalls<KeptCall>& kept_calls_;
  const Call& call_;
  std::shared_ptr<Flight> flight_;
  std::optional<Duration> learnt_timeout_;
  std::optional<EarlierCalls<KeptCall>::Ticket> ticket_;
};

}  // namespace backstop
