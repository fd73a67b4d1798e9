#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/core/limits.hpp"
#include "proxy/core/transport.hpp"
#include "proxy/pipeline/retry/retry_loop.hpp"
#include "proxy/pipeline/shared_state.hpp"

namespace backstop {

using Transports = std::vector<std::shared_ptr<Transport>>;

/// The layers that a rule of a route needs, joined up.
HandlerPtr build_chain(const Route& route, const Rule& rule, const Limits& limits, SharedState& shared,
                       const Transports& transports);

/// What runs and queues under a route's max_in_flight, and those of its rules.
InFlightLimit::Load in_flight_load(const Route& route, SharedState& shared);

/// Keeps the calls waiting that this one may be the retry of, until it is cancelled. Run it while the body arrives.
Task<> await_upload(const Call& call, EarlierCalls<KeptCall>& kept_calls);

// The layers, outermost first.
HandlerPtr rescue_layer(HandlerPtr next, SharedState& shared);
HandlerPtr keys_layer(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer);
HandlerPtr rejoin_layer(HandlerPtr next, EarlierCalls<KeptCall>& kept_calls);
HandlerPtr resume_layer(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer);
HandlerPtr resends_layer(HandlerPtr next, EarlierCalls<FailedCall>& failed_calls);
HandlerPtr spend_layer(HandlerPtr next, SharedState& shared);
HandlerPtr pool_layer(HandlerPtr next, const Route& route, PoolMemory& memory);
HandlerPtr pause_turn_layer(std::unique_ptr<RetryLoop> next);
// The RetryLoop stands here.
SenderPtr hedge_layer(SenderPtr next, std::shared_ptr<SharedBudget> budget);
// The GateLayer stands here.
SenderPtr attempt_layer(const Route& route, Transports transports, SharedState& shared);

}  // namespace backstop
