#pragma once

#include "proxy/core/named_table.hpp"
#include "proxy/core/store.hpp"
#include "proxy/pipeline/attempt/auth/credential_cache.hpp"
#include "proxy/pipeline/attempt/auth/current_secrets.hpp"
#include "proxy/pipeline/attempt/gate/gate_table.hpp"
#include "proxy/pipeline/attempt/gate/in_flight_limit.hpp"
#include "proxy/pipeline/call/client_timers.hpp"
#include "proxy/pipeline/call/dedupe/job.hpp"
#include "proxy/pipeline/call/dedupe/keyed_flights.hpp"
#include "proxy/pipeline/call/dedupe/resend_notes.hpp"
#include "proxy/pipeline/call/pool_memory.hpp"
#include "proxy/pipeline/call/spend/spend_table.hpp"
#include "proxy/pipeline/retry/shared_budget.hpp"

namespace backstop {

/// What every worker's pipeline shares, for as long as the process runs.
struct SharedState {
  Store* store = nullptr;
  std::optional<Job> job;
  CurrentSecrets secrets;
  CredentialTable credentials;
  KeyedFlights flights;
  EarlierCalls<KeptCall> kept_calls;
  EarlierCalls<FailedCall> failed_calls;
  ClientTimers client_timers;
  PoolMemory pool_memory;
  GateTable gates;
  SpendTable spending;
  NamedTable<SharedBudget> budgets;
  NamedTable<InFlightLimit> in_flight_limits;
  std::atomic<int> rescues = 0;
  std::atomic<bool> cut_off = false;  // the drain is over, so an attempt begun now could not finish
};

}  // namespace backstop
