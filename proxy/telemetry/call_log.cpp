#include "proxy/telemetry/call_log.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "proxy/telemetry/log_line.hpp"
#include "text/json_view.hpp"

namespace backstop {
namespace {

long milliseconds(Duration duration) { return std::chrono::round<std::chrono::milliseconds>(duration).count(); }

std::string steps_as_json(const Trace& trace) {
  std::string steps;
  steps.reserve(128);
  const auto out = std::back_inserter(steps);
  trace.in_order(
      [&](const AttemptRecord& attempt) {
        fmt::format_to(out, FMT_COMPILE(R"(,{{"attempt":"{}","upstream":{},"result":"{}","ms":{})"),
                       name_of(attempt.role), attempt.target, attempt.result(), milliseconds(attempt.length));
        if (!attempt.target_label.empty()) steps.append(R"(,"target":")").append(attempt.target_label) += '"';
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
  if (steps.empty()) return "[]";
  steps.front() = '[';
  steps += ']';
  return steps;
}

void add_request(log::Line& line, const Trace& trace) {
  const AttemptRecord* decisive = trace.decisive_attempt();
  const std::string& model = decisive == nullptr ? trace.model : trace.model_of(*decisive);
  line.text("id", trace.id);
  line.text("route", trace.route);
  line.text("method", trace.method);
  line.text("path", trace.path);
  line.text("model", model);
  if (model != trace.model) line.text("requested_model", trace.model);
  if (decisive != nullptr) line.text("target", decisive->target_label);
}

void add_outcome(log::Line& line, const Trace& trace) {
  constexpr Duration shortest_worth_telling = 100ms;
  line.number("status", trace.status);
  line.number("ms", milliseconds(trace.length));
  line.number("attempts", std::ssize(trace.attempts));
  log::is_json() ? line.verbatim("steps", steps_as_json(trace)) : line.text("steps", story_of(trace));
  if (trace.gave_up) line.text("gave_up", name_of(*trace.gave_up));
  line.text("code", trace.own_error);
  line.text("error", trace.error);
  if (trace.cut) line.text("cut", name_of(*trace.cut));
  if (trace.cut) line.text("cut_means", name_of(trace.cut_means));
  line.flag("client_left", trace.left_early);
  if (trace.first_content) line.number("first_token_ms", milliseconds(*trace.first_content));
  if (trace.upload >= shortest_worth_telling) line.number("upload_ms", milliseconds(trace.upload));
  if (trace.reading >= shortest_worth_telling) line.number("reading_ms", milliseconds(trace.reading));
  line.text("stop_reason", trace.stop_reason);
}

void add_tokens(log::Line& line, const Trace& trace) {
  if (const auto usage = trace.usage()) {
    line.number("input_tokens", usage->input);
    line.number("output_tokens", usage->output);
    line.number("cached_tokens", usage->cached);
  }
  if (const std::int64_t estimated = trace.estimated_tokens(); estimated > 0)
    line.number("estimated_tokens", estimated);
  if (const auto cost = trace.cost()) line.verbatim("cost", fmt::format("{:.9g}", *cost));
  if (const auto wasted = trace.wasted()) {
    line.number("wasted_input_tokens", wasted->input);
    line.number("wasted_output_tokens", wasted->output);
  }
  if (trace.saved) {
    line.number("saved_input_tokens", trace.saved->input);
    line.number("saved_output_tokens", trace.saved->output);
  }
}

void add_timeouts(log::Line& line, const CallTimeouts& timeouts) {
  if (const bool was_routed = timeouts.total > 0s; was_routed) {
    line.text("total", format_duration(timeouts.total));
    line.text("total_from", timeouts.total_from_caller ? "Backstop-Timeout" : "policy");
  }
  if (timeouts.declared) line.text("sdk_timeout", format_duration(*timeouts.declared));
  line.text("sdk_timeout_from", timeouts.declared_in);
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

  log::Line line(log::Level::info, "call");
  add_request(line, trace);
  add_outcome(line, trace);
  add_tokens(line, trace);
  if (const AttemptRecord* decisive = trace.decisive_attempt())
    line.text("vendor_request_id", decisive->vendor_request_id);
  line.text("key_id", trace.key_id);
  line.text("shared", name_of(trace.sharing));
  add_timeouts(line, trace.timeouts);
  line.flag("rescued", trace.rescued);
  line.flag("resend", trace.is_resend);
  if (trace.span) line.text("trace_id", trace.span->trace_id());
  line.text("traceparent", trace.traceparent);
  log::write(line);
}

}  // namespace backstop
