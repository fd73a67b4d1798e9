#pragma once

#include "proxy/pipeline/call/dedupe/key_hash.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {

/// The first request in this process with some key, fingerprint and context.
struct KeyedCall {
  std::shared_ptr<Call> call;
  std::shared_ptr<Flight> flight;
  std::string flight_id;
  Claim claim;
  std::vector<EarlierKey> earlier_keys;
};

/// Fills the call's flight: from the store, from another process that runs the call, or by running it through `next`.
/// The order is: claim durably, send, store, and only then release the last bytes.
Task<> run_keyed_call(KeyedCall keyed, Handler& next, SharedState& shared);

}  // namespace backstop
