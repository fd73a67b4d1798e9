#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// The key that a request carries in either header, unquoted. Throws std::invalid_argument for an unusable one.
std::optional<std::string> idempotency_key(std::optional<std::string_view> standard,
                                           std::optional<std::string_view> prefixed);

/// How people name a stored key: the start of its hash, in hex.
inline constexpr std::size_t key_id_length = 16;
std::string key_id(std::string_view hash);

/// What a store knows of a key. The numbers are stored, so they never change.
enum class KeyState {
  running = 0,
  answered = 1,   // a success, or an in-doubt failure of a call that is not repeatable
  too_large = 2,  // a success that could not be kept
  abandoned = 3,  // its owner died mid-call
};

/// In the order of their numbers.
inline constexpr std::array<std::string_view, 4> key_state_names{"running", "answered", "not_replayable",
                                                                 "outcome_unknown"};

/// Whether the call has no recorded result, so that its owner may still give one.
constexpr bool is_unsettled(KeyState state) { return state == KeyState::running || state == KeyState::abandoned; }

/// What a duplicate of a call is allowed to do.
struct ResendRights {
  bool repeatable = false;
  bool upstream_honors_keys = false;
};

/// Whether a request that finds its key in `state` runs afresh.
constexpr bool runs_afresh(KeyState state, ResendRights rights) {
  if (state == KeyState::abandoned) return rights.repeatable || rights.upstream_honors_keys;
  return state == KeyState::too_large && rights.repeatable;
}

/// Whether a failure is kept, so that a duplicate gets it again and is not sent.
constexpr bool remembers_failure(bool may_have_acted, ResendRights rights) {
  return may_have_acted && !rights.repeatable && !rights.upstream_honors_keys;
}

constexpr bool only_reads(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

/// Whether the method itself promises that a second request does no more than the first.
constexpr bool is_idempotent(std::string_view method) {
  return only_reads(method) || method == "PUT" || method == "DELETE";
}

}  // namespace backstop
