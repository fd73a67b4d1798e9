#include "proxy/telemetry/call_log.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "proxy/telemetry/log.hpp"
#include "text/json_view.hpp"

namespace backstop {
namespace {

long milliseconds(Duration duration) { return std::chrono::round<std::chrono::milliseconds>(duration).count(); }

std::string if_long(Duration length) { return length < 100ms ? "" : std::to_string(milliseconds(length)); }

std::string count_of(const std::optional<Usage>& usage, std::int64_t Usage::*part) {
  return usage ? std::to_string(*usage.*part) : "";
}

std::string steps_as_json(const Trace& trace) {
  std::string steps;
  const auto out = std::back_inserter(steps);
  trace.in_order(
      [&](const AttemptRecord& attempt) {
        fmt::format_to(out, FMT_COMPILE(R"(,{{"attempt":"{}","upstream":{},"result":"{}","ms":{})"),
                       name_of(attempt.role), attempt.target, attempt.result(), milliseconds(attempt.length));
        if (!attempt.target_label.empty()) fmt::format_to(out, R"(,"target":"{}")", attempt.target_label);
        if (attempt.moved != Move::none) fmt::format_to(out, R"(,"moved":"{}")", name_of(attempt.moved));
        if (!attempt.fix.empty()) fmt::format_to(out, R"(,"fix":"{}")", attempt.fix);
        if (attempt.fault != Fault::none) fmt::format_to(out, R"(,"means":"{}")", name_of(attempt.fault));
        if (attempt.injected) fmt::format_to(out, R"(,"injected":"{}")", name_of(*attempt.injected));
        if (!attempt.model.empty()) steps.append(R"(,"model":)").append(json_quote(attempt.model));
        if (!attempt.error_code.empty()) steps.append(R"(,"code":)").append(json_quote(attempt.error_code));
        if (trace.is_wasted(attempt) && !attempt.vendor_request_id.empty())
          steps.append(R"(,"vendor_request_id":)").append(json_quote(attempt.vendor_request_id));
        steps += '}';
      },
      [&](const WaitRecord& wait) {
        fmt::format_to(out, R"(,{{"wait":"{}","ms":{}}})", name_of(wait.reason), milliseconds(wait.length));
      });
  return steps.empty() ? "[]" : steps.replace(0, 1, "[").append("]");
}

}  // namespace

std::string story_of(const Trace& trace) {
  std::string story;
  const auto out = std::back_inserter(story);
  trace.in_order(
      [&](const AttemptRecord& attempt) {
        fmt::format_to(out, ", {}{} in {}", attempt.role == AttemptRecord::Role::hedge ? "hedge " : "",
                       attempt.result(), format_duration(attempt.length));
        for (const std::string* detail : {&attempt.error_code, &attempt.vendor_request_id}) {
          if (trace.has_failed(attempt) && !detail->empty()) story.append(" ").append(*detail);
        }
        if (attempt.injected) story += " (injected)";
        if (is_lasting(attempt.fault)) fmt::format_to(out, " ({})", name_of(attempt.fault));
        if (!attempt.target_label.empty()) fmt::format_to(out, " at {}", attempt.target_label);
        if (attempt.moved != Move::none) fmt::format_to(out, " (moved: {})", name_of(attempt.moved));
        if (!attempt.fix.empty()) fmt::format_to(out, " (see {})", attempt.fix);
      },
      [&](const WaitRecord& wait) {
        fmt::format_to(out, ", waited {} ({})", format_duration(wait.length), name_of(wait.reason));
      });
  return story.erase(0, 2);
}

static void log_warnings(const Trace& trace) {
  for (const std::string* warning : {&trace.unit_warning, &trace.store_warning}) {
    if (!warning->empty())
      log::warn_rarely(*warning,
                       {{"route", trace.route}, {"id", trace.id}, {"rescued", trace.rescued ? "true" : "", true}});
  }
  if (trace.is_out_of_bounds())
    log::warn_rarely("refusing calls with 402", {{"route", trace.route}, {"why", trace.error}});
  if (trace.own_error == "outcome_unknown" && !trace.key_id.empty()) {
    log::warn_rarely(
        "a key's outcome is unknown: check with the upstream, and then free it with `backstop keys release`",
        {{"key_id", trace.key_id}, {"route", trace.route}});
  }
}

void log_call(const Trace& trace) {
  log_warnings(trace);
  const log::Calls wanted = log::wanted_calls();
  // One warning stands for all the calls that a bound refuses.
  if (wanted == log::Calls::none ||
      (wanted == log::Calls::troubled && (!trace.went_wrong() || trace.is_out_of_bounds())))
    return;
  const AttemptRecord* decisive = trace.decisive_attempt();
  const std::string& model = decisive == nullptr ? trace.model : trace.model_of(*decisive);
  const auto usage = trace.usage();
  const auto wasted = trace.wasted();
  const auto cost = trace.cost();
  const std::int64_t estimated = trace.estimated_tokens();

  const CallTimeouts& timeouts = trace.timeouts;
  const bool json = log::is_json();
  const bool routed = timeouts.total > 0s;
  log::info("call",
            {{"id", trace.id},
             {"route", trace.route},
             {"method", trace.method},
             {"path", trace.path},
             {"model", model},
             {"requested_model", model == trace.model ? std::string_view{} : trace.model},
             {"target", decisive == nullptr ? std::string_view{} : decisive->target_label},
             {"status", std::to_string(trace.status), true},
             {"ms", std::to_string(milliseconds(trace.length)), true},
             {"attempts", std::to_string(trace.attempts.size()), true},
             {"steps", json ? steps_as_json(trace) : story_of(trace), json},
             {"gave_up", trace.gave_up ? name_of(*trace.gave_up) : ""},
             {"code", trace.own_error},
             {"error", trace.error},
             {"cut", trace.cut ? name_of(*trace.cut) : ""},
             {"cut_means", trace.cut ? name_of(trace.cut_means) : ""},
             {"client_left", trace.left_early ? "true" : "", true},
             {"first_token_ms", trace.first_content ? std::to_string(milliseconds(*trace.first_content)) : "", true},
             {"upload_ms", if_long(trace.upload), true},
             {"reading_ms", if_long(trace.reading), true},
             {"stop_reason", trace.stop_reason},
             {"input_tokens", count_of(usage, &Usage::input), true},
             {"output_tokens", count_of(usage, &Usage::output), true},
             {"cached_tokens", count_of(usage, &Usage::cached), true},
             {"estimated_tokens", estimated > 0 ? std::to_string(estimated) : "", true},
             {"cost", cost ? fmt::format("{:.9g}", *cost) : "", true},
             {"wasted_input_tokens", count_of(wasted, &Usage::input), true},
             {"wasted_output_tokens", count_of(wasted, &Usage::output), true},
             {"saved_input_tokens", count_of(trace.saved, &Usage::input), true},
             {"saved_output_tokens", count_of(trace.saved, &Usage::output), true},
             {"vendor_request_id", decisive == nullptr ? std::string_view{} : decisive->vendor_request_id},
             {"key_id", trace.key_id},
             {"shared", name_of(trace.sharing)},
             {"total", routed ? format_duration(timeouts.total) : ""},
             {"total_from", !routed                      ? ""
                            : timeouts.total_from_caller ? "Backstop-Timeout"
                                                         : "policy"},
             {"sdk_timeout", timeouts.declared ? format_duration(*timeouts.declared) : ""},
             {"sdk_timeout_from", timeouts.declared_in},
             {"rescued", trace.rescued ? "true" : "", true},
             {"resend", trace.is_resend ? "true" : "", true},
             {"trace_id", trace.span ? trace.span->trace_id() : ""},
             {"traceparent", trace.traceparent}});
}

}  // namespace backstop
