#include "proxy/admin/json_parts.hpp"
#include "proxy/admin/status.hpp"
#include "proxy/admin/steps_json.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

json::object call_of(const Trace& trace) {
  json::array warnings;
  for (const std::string* warning : {&trace.error, &trace.unit_warning, &trace.store_warning}) {
    if (!warning->empty()) warnings.emplace_back(printable(*warning, 512));
  }
  json::object call{{"id", trace.id},          {"route", trace.route},
                    {"method", trace.method},  {"path", trace.path},
                    {"model", trace.model},    {"began_unix_ms", trace.began.time_since_epoch() / 1ms},
                    {"ms", trace.length / 1ms}};
  call["steps"] = steps_of(trace);
  call["warnings"] = std::move(warnings);
  set_if_any(call, "first_token_ms", trace.first_content);
  set_if_any(call, "shared", name_of(trace.sharing));
  set_if_any(call, "key_id", trace.key_id);
  return call;
}

json::object running_call_of(const CallsUnderWay::Entry& entry) {
  const Trace& trace = entry.trace;
  json::object call = call_of(trace);
  call["waits_for"] = trace.waits_for();
  call["waited_ms"] = (trace.length - (trace.wait ? trace.wait->start : trace.stage_start)) / 1ms;
  call["hanging"] = entry.silence >= suspicious_silence;
  set_if_any(call, "silent_ms", entry.silence);
  return call;
}

json::object ended_call_of(const Trace& trace) {
  json::object call = call_of(trace);
  call["status"] = trace.status;
  call["client_left"] = trace.was_abandoned();
  set_if_any(call, "gave_up", trace.gave_up ? name_of(*trace.gave_up) : "");
  set_if_any(call, "cut", trace.cut ? name_of(*trace.cut) : "");
  set_if_any(call, "stop_reason", trace.stop_reason);
  set_if_any(call, "tokens", trace.usage());
  set_if_any(call, "wasted_tokens", trace.wasted());
  set_if_any(call, "saved_tokens", trace.saved);
  if (const auto cost = trace.cost()) call["cost"] = *cost;
  return call;
}

}  // namespace

std::string calls_json(const CallsUnderWay& under_way, const std::vector<Trace>& recent) {
  json::array running;
  for (const auto& entry : under_way.listed) running.push_back(running_call_of(entry));
  json::array ended;
  for (const Trace& trace : recent) ended.push_back(ended_call_of(trace));
  json::object calls{{"under_way_count", under_way.matching}, {"complete", under_way.is_complete}};
  calls["under_way"] = std::move(running);
  calls["recent"] = std::move(ended);
  return json::serialize(calls);
}

}  // namespace backstop
