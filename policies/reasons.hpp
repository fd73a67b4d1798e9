#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// Why a call ended in failure: the value of Backstop-Gave-Up.
enum class GaveUp {
  not_retryable,
  quota_exhausted,
  attempts_exhausted,
  retry_after_over_cap,
  not_repeatable,
  deadline,
  budget_exhausted,
  circuit_open,
  cooling_down,
  outage,
  rate_limited,
  spend_limit,
};

/// Why an attempt got no answer, or why an answer broke off.
enum class Cause {
  dns,
  connect,
  handshake,
  certificate,
  proxy_refused,  // a company's
  dropped,
  bad_response,
  second_generation,  // began in the same stream
  vendor_error,       // reported inside an answer that was already on its way
  connect_timeout,
  attempt_timeout,
  first_token_timeout,
  idle_timeout,
  deadline,
  queue_timeout,
  circuit_open,
  circuit_probing,
  cooling_down,
  outage,
  rate_limited,
  out,
  shutting_down,
  foreign_key,  // another vendor's
  no_credential,
  out_of_descriptors,
  out_of_memory,
  left_behind,  // by the other readers of a shared answer
};

constexpr bool is_our_trouble(Cause cause) { return cause >= Cause::shutting_down; }

/// What a vendor's error means, whatever its words and wherever it came.
enum class Fault {
  none,  // no more than its status says
  rate_limit,
  overload,
  unavailable,
  timeout,
  server_error,
  fumbled,  // the model made a malformed function call
            // The rest last: the same request would meet them again.
  quota,
  auth,
  not_found,
  context_length,
  content_refusal,
  bad_request,
};

constexpr bool is_lasting(Fault fault) { return fault >= Fault::quota; }

/// A failure that the policy's `faults` make up.
enum class InjectedFault { rate_limit, overload, error, hang, cut };

/// Why an attempt went elsewhere than the one before it, or than its call's first choice.
enum class Move { none, failure, silence, no_room, down, out, no_credential, unknown_there };

/// What set the length of a wait.
enum class WaitReason {
  backoff,
  hint,
  clamped_hint,
  fallback,
  cooldown,
  circuit,
  queue,
  duplicate,
  outage,
  rate_limited,
  memory,
  credential,
  spend_limit,
};

std::string_view name_of(GaveUp reason);
std::optional<GaveUp> gave_up_named(std::string_view name);
std::string_view name_of(Cause cause);
std::string_view name_of(Fault fault);
std::string_view name_of(InjectedFault fault);
std::string_view name_of(Move move);
std::string_view name_of(WaitReason reason);

/// An error of our own, before a dialect gives it a shape.
struct Problem {
  int status = 0;
  std::string_view code;
  std::string message;
};

/// The status that stands for a cause in our own answer.
int status_of(Cause cause);

}  // namespace backstop
