#pragma once

#include "proxy/pipeline/call/dedupe/key_hash.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {

/// What becomes of a keyed call when the client that began it leaves.
enum class WithoutClient { runs_on, is_cancelled };

/// Answers a request from the one call under its key: by joining it, from the store, or by running it through `next`.
Task<Response> share_call(Call& call, KeyNames names, WithoutClient fate, Handler& next, SharedState& shared,
                          std::uint64_t largest_answer);

}  // namespace backstop
