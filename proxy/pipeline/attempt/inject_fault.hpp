#pragma once

#include "proxy/core/call.hpp"
#include "proxy/core/transport.hpp"

namespace backstop {

/// Draws whether this attempt is to fail on purpose, and how.
std::optional<InjectedFault> draw_fault(const FaultsPolicy& policy);

/// Stands in for transport.send(). Only a repeatable stream that is to be cut reaches the upstream, so no side effect
/// is repeated or left in doubt.
Task<Outcome> send_with_fault(InjectedFault fault, Call& call, Transport& transport, Exchange& exchange);

/// Corrects the verdict on a made-up error, which says that the vendor may have acted.
void note_that_nothing_was_sent(Verdict& verdict);

}  // namespace backstop
