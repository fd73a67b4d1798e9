#include "proxy/telemetry/debug_log.hpp"

#include <fmt/format.h>

#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

std::string text_of(std::optional<Duration> duration) { return duration ? format_duration(*duration) : ""; }

std::string_view word_for(Verdict::Kind kind) {
  constexpr std::array<std::string_view, 6> names{"success", "unsent", "refused", "in_doubt", "unlisted", "lasting"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names.at(index) : "out_of_time";
}

std::string rate_limits_in(const Headers& headers) {
  std::string text;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    const std::string name = to_lower(headers[i].name);
    if (contains(name, "ratelimit")) text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", name, headers[i].value);
  }
  return text;
}

void log_request(Call& call) {
  const Trace& trace = call.trace;
  const Request& request = call.request;
  const int resends = call.admission.marks.count;
  log::write(log::Level::debug, "request",
             {{"id", trace.id},
              {"route", trace.route},
              {"method", trace.method},
              {"path", trace.path},
              {"model", trace.model},
              {"bytes", request.body ? std::to_string(request.body->size()) : "", true},
              {"client", printable(request.headers.get("user-agent"), 80)},
              {"client_retry", resends > 0 ? std::to_string(resends) : "", true},
              {"repeatable", call.repeatable() ? "true" : "false", true},
              {"keyed", call.admission.key ? "true" : "", true},
              {"attempt_timeout", format_duration(trace.timeouts.attempt)},
              {"idle_timeout", format_duration(trace.timeouts.idle)},
              {"total", format_duration(trace.timeouts.total)},
              {"sdk_timeout", text_of(trace.timeouts.declared)}});
}

}  // namespace

void log_progress(Call& call) {
  const Trace& trace = call.trace;
  if (!trace.wait && trace.stage == Stage::store) return log_request(call);
  if (!trace.wait && trace.stage == Stage::client) return;  // the call's own line follows at once
  const bool has_sent = !trace.wait && trace.stage == Stage::response;
  log::write(log::Level::debug, "waiting",
             {{"id", trace.id},
              {"for", trace.waits_for()},
              {"attempt", has_sent ? std::to_string(trace.attempts.size()) : "", true},
              {"upstream", has_sent ? call.target(trace.attempts.back().target).shown() : ""}});
}

void log_attempt(const Call& call, const AttemptRecord& attempt, const Outcome& outcome) {
  const Verdict verdict = verdict_of(outcome);
  const auto* response = std::get_if<Response>(&outcome);
  log::write(log::Level::debug, "attempt",
             {{"id", call.trace.id},
              {"attempt", std::to_string(&attempt - call.trace.attempts.data() + 1), true},
              {"result", attempt.result()},
              {"ms", std::to_string(attempt.length / 1ms), true},
              {"verdict", word_for(verdict.kind)},
              {"means", name_of(attempt.fault)},
              {"code", attempt.error_code},
              {"retry_after", text_of(verdict.hint)},
              {"error", response == nullptr ? std::get<Failure>(outcome).detail : ""},
              {"vendor_request_id", attempt.vendor_request_id},
              {"rate_limits", response == nullptr ? "" : rate_limits_in(response->headers)}});
}

}  // namespace backstop
