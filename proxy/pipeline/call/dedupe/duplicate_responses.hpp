#pragma once

// The answers that a duplicate of a call can get, beside the call's own.

#include "proxy/core/call.hpp"
#include "proxy/pipeline/call/dedupe/flight.hpp"

namespace backstop {

Response key_required(const Dialect& dialect);
Response key_mismatch(const Dialect& dialect);
Response key_conflict(const Dialect& dialect);
Response outcome_unknown(const Dialect& dialect, std::string_view key_id);
Response not_replayable(const Dialect& dialect);
Response store_unavailable(const Dialect& dialect);
Response earlier_stream_failed(const Dialect& dialect);
Response earlier_send_in_doubt(const Dialect& dialect);
Response still_running(const Call& call);

/// A subscriber's answer, or a 504 if its own deadline comes first.
Task<Response> receive_shared(Call& call, std::unique_ptr<Flight::Subscription> subscription);

/// Lets the subscribers go of a flight whose task was cancelled, or failed.
void end_unfinished(Flight& flight, const Dialect& dialect, std::string_view key_id = {});

}  // namespace backstop
