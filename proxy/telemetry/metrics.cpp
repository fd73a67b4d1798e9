#include "proxy/telemetry/metrics.hpp"

#include <map>

#include "policies/dialects/inner_error.hpp"

namespace backstop {

struct Metrics::Families {
  MetricFamily::Registry registry;
  Counters requests{registry, "backstop_requests_total", "status",
                    "Calls, by the status that the client got; 499 if it left."};
  Counters attempts{registry, "backstop_attempts_total", "upstream",
                    "Upstream attempts, by the target's name or number."};
  Counters moves{registry, "backstop_moves_total", "reason", "Attempts that went to another target, by why."};
  Counters retries{registry, "backstop_retries_total", "reason",
                   "Retries, by what the attempt before met, and hedges."};
  Counters give_ups{registry, "backstop_give_ups_total", "reason", "Failed calls, by Backstop-Gave-Up."};
  Counters own_errors{registry, "backstop_own_errors_total", "code", "Errors that we made, such as outcome_unknown."};
  Counters waits{registry, "backstop_waits_total", "reason", "Waits, by what set their length."};
  Counters wait_seconds{registry, "backstop_wait_seconds_total", "reason", "Time spent in those waits."};
  Counters saved{registry, "backstop_duplicates_saved_total", "how",
                 "Requests served with no upstream call of their own."};
  Counters billed{registry, "backstop_possibly_billed_attempts_total", "",
                  "Inference attempts that were sent, then lost or cancelled."};
  Counters injected{registry, "backstop_injected_faults_total", "kind", "Attempts that were made to fail on purpose."};
  Counters cuts{registry, "backstop_cut_streams_total", "cause", "Live streams that were ended with an error."};
  Counters stops{registry, "backstop_stop_reasons_total", "reason",
                 "Responses, by the vendor's stop or finish reason."};
  Counters token_limits{registry, "backstop_token_limit_stops_total", "", "Responses that ran into their token limit."};
  Counters unit_warnings{registry, "backstop_timeout_warnings_total", "kind",
                         "Calls whose timeout looks to be in the wrong unit."};
  Counters rescues{registry, "backstop_rescues_total", "", "Calls kept alive past a timeout that was too short."};
  Counters resends{registry, "backstop_client_resends_total", "",
                   "Requests taken for a client's resend of a failed call."};
  Counters store_errors{registry, "backstop_store_errors_total", "", "Keyed calls that found the store down or full."};
  Latencies latency{registry, "backstop_request_duration_seconds", "Whole calls, with their waits and streams."};
  Latencies first_token{registry, "backstop_time_to_first_token_seconds",
                        "From a call's arrival to its stream's first content."};
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::declare_route(const std::string& route) {
  families_->requests.add(route, "200", 0);
  families_->retries.add(route, "429", 0);
  families_->store_errors.add(route, "", 0);
  families_->own_errors.add(route, "outcome_unknown", 0);
  for (const GaveUp reason : {GaveUp::quota_exhausted, GaveUp::spend_limit})
    families_->give_ups.add(route, name_of(reason), 0);
}

void Metrics::record(const Trace& trace) {
  Families& all = *families_;
  const std::string& route = trace.route;
  all.requests.add(route, std::to_string(trace.status));
  all.latency.observe(route, trace.length);
  if (trace.first_content) all.first_token.observe(route, *trace.first_content);

  const AttemptRecord* previous = nullptr;
  for (const AttemptRecord& attempt : trace.attempts) {
    all.attempts.add(route, attempt.has_named_target ? attempt.target_label : std::to_string(attempt.target));
    if (attempt.moved != Move::none) all.moves.add(route, name_of(attempt.moved));
    if (attempt.role == AttemptRecord::Role::hedge) all.retries.add(route, "hedge");
    if (attempt.role == AttemptRecord::Role::retry && previous != nullptr) all.retries.add(route, previous->result());
    if (attempt.may_be_billed) all.billed.add(route, "");
    if (attempt.injected) all.injected.add(route, name_of(*attempt.injected));
    previous = &attempt;
  }
  for (const WaitRecord& wait : trace.waits) {
    all.waits.add(route, name_of(wait.reason));
    all.wait_seconds.add(route, name_of(wait.reason), to_seconds(wait.length));
  }

  if (trace.gave_up) all.give_ups.add(route, name_of(*trace.gave_up));
  if (!trace.own_error.empty()) all.own_errors.add(route, trace.own_error);
  if (trace.sharing != Sharing::none) all.saved.add(route, name_of(trace.sharing));
  if (trace.cut) all.cuts.add(route, name_of(*trace.cut));
  if (!trace.stop_reason.empty()) all.stops.add(route, trace.stop_reason);
  if (is_token_limit(trace.stop_reason)) all.token_limits.add(route, "");
  if (trace.timeouts.mistake != UnitMistake::none) {
    all.unit_warnings.add(route, trace.timeouts.mistake == UnitMistake::too_short ? "too_short" : "too_long");
  }
  if (trace.is_resend) all.resends.add(route, "");
  if (trace.rescued) all.rescues.add(route, "");
  if (!trace.store_warning.empty()) all.store_errors.add(route, "");
}

std::string Metrics::render(std::span<const Reading> readings) const {
  std::string text;
  for (const MetricFamily* family : families_->registry) family->write_to(text);

  // The series of one name must stand together.
  std::map<std::string_view, std::vector<const Reading*>> by_name;
  for (const Reading& reading : readings) by_name[reading.name].push_back(&reading);
  for (const auto& [name, series] : by_name) {
    write_heading(text, name, name.ends_with("_total") ? "counter" : "gauge", series.front()->help);
    for (const Reading* reading : series) write_sample(text, name, reading->labels, reading->value);
  }
  return text;
}

}  // namespace backstop
