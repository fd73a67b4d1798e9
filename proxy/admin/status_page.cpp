#include <fmt/chrono.h>
#include <fmt/format.h>

#include "proxy/admin/status.hpp"
#include "proxy/admin/status_style.hpp"
#include "proxy/settings/keys.hpp"
#include "proxy/telemetry/call_log.hpp"

namespace backstop {
namespace {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    html += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string badge(std::string_view kind, std::string_view text) {
  return fmt::format(R"(<span class="badge {}">{}</span> )", kind, escaped(text));
}

/// Three figures are as many as an eye compares.
std::string rounded(Duration length) { return format_duration(length < 1s ? length : (length + 50ms) / 100ms * 100ms); }

std::string policy_table(const Rule& rule, bool own_keys_only) {
  const auto match = rule.origins.find("match");
  std::string rows;
  for (const auto& [path, value, origin] : effective_policy(rule)) {
    if (own_keys_only && (origin == nullptr || origin->scope != match->second.scope)) continue;
    rows += fmt::format(R"(<tr class="{}"><td>{}<td>{}<td>{})", origin == nullptr ? "quiet" : "", path, escaped(value),
                        origin == nullptr ? "built in" : fmt::format("line {}", origin->line));
  }
  return fmt::format("<table>{}</table>", rows);
}

std::string policy_summary(const Policy& policy) {
  std::string summary =
      fmt::format("{} attempts within {}", policy.retry.max_attempts, format_duration(policy.timeouts.total));
  if (policy.hedge.enabled) summary += fmt::format(", hedged after {}", format_duration(policy.hedge.after));
  if (policy.max_in_flight) summary += fmt::format(", {} at once", *policy.max_in_flight);
  return summary;
}

std::string route_card(const Route& route, const Status& status, const std::vector<Trace>& calls) {
  std::string html = fmt::format(R"(<article><h3>{} <small>{}</small></h3><code>{}{}</code><ul>)", escaped(route.name),
                                 route.dialect->name(), escaped(status.base_url), escaped(route.base_url_path()));
  for (const Upstream& upstream : route.upstreams) {
    const GateTable::Totals gates = status.shared.gates.totals(&upstream);
    const auto open = gates.down;
    html += fmt::format("<li>{}{}{} {}",
                        open == 0 ? badge("good", "circuit closed")
                                  : badge("bad", fmt::format("circuit open for {} of its models", open)),
                        upstream.fallback ? "fallback " : "", escaped(upstream.url()), escaped(upstream.model));
    if (gates.parked > 0) html += badge("wait", fmt::format("{} parked", gates.parked));
    if (gates.paced > 0) html += badge("wait", fmt::format("{} paced", gates.paced));
  }
  const auto recent = std::ranges::count(calls, route.name, &Trace::route);
  const auto failed = std::ranges::count_if(
      calls, [&](const Trace& call) { return call.route == route.name && (call.gave_up || call.cut); });
  html += fmt::format(R"(</ul><p class="quiet">{} of {} recent calls failed)", failed, recent);
  if (const auto load = in_flight_load(route, status.shared); load.running > 0)
    html += fmt::format("; {} in flight, {} queued", load.running, load.queued);

  const Rule& own = route.rules.back();
  html += fmt::format("</p><details><summary>{}</summary>{}</details>", policy_summary(own.policy),
                      policy_table(own, false));
  for (const Rule& rule : std::span(route.rules).first(route.rules.size() - 1)) {
    html += fmt::format("<details><summary>{} {}</summary>{}</details>", fmt::join(rule.methods, ", "),
                        escaped(rule.path), policy_table(rule, true));
  }
  return html + "</article>";
}

std::string bar(const Trace& call, std::string_view kind, Duration start, Duration length, std::string_view label) {
  const double scale = 100 / std::max(to_seconds(call.length), 1e-6);
  return fmt::format(
      R"(<span class="bar {0}" style="left:{1:.2f}%;width:{2:.2f}%" title="{3} {4}"><i>{3} {4}</i></span>)", kind,
      to_seconds(start) * scale, to_seconds(length) * scale, escaped(label), rounded(length));
}

std::string timeline(const Trace& call) {
  std::string bars;
  for (const WaitRecord& wait : call.waits) bars += bar(call, "wait", wait.start, wait.length, name_of(wait.reason));
  bool hedged = false;
  for (const AttemptRecord& attempt : call.attempts) {
    const bool hedge = attempt.role == AttemptRecord::Role::hedge;
    const std::string_view kind = attempt.cause || attempt.status >= 400 ? "bad"
                                  : attempt.status == 0                  ? "cancelled"
                                                                         : "good";
    bars +=
        bar(call, fmt::format("{}{}", kind, hedge ? " hedge" : ""), attempt.start, attempt.length, attempt.result());
    hedged = hedged || hedge;
  }
  if (call.first_content)
    bars += bar(call, call.cut ? "bad" : "stream", *call.first_content, call.length - *call.first_content, "stream");
  return fmt::format(R"(<div class="timeline{}">{}</div>)", hedged ? " hedged" : "", bars);
}

std::string call_row(const Trace& call) {
  std::string notes = badge(call.status < 400 && !call.cut ? "good" : "bad",
                            call.status == Trace::client_left ? "client left" : std::to_string(call.status));
  if (call.gave_up) notes += badge("bad", name_of(*call.gave_up));
  if (call.cut) notes += badge("bad", fmt::format("cut: {}", name_of(*call.cut)));
  if (call.sharing != Sharing::none) notes += badge("stream", name_of(call.sharing));
  if (call.rescued) notes += badge("wait", "rescued");

  std::string story = story_of(call);
  for (const std::string* remark : {&call.error, &call.unit_warning, &call.store_warning}) {
    if (!remark->empty()) story += (story.empty() ? "" : "; ") + *remark;
  }
  return fmt::format(
      R"(<tr id="{0}"><td>{1:%H:%M:%S}<td class="call"><b>{2}</b> {3} {4}<br><small>{0}</small><td>{5}<td class="took">{6}<td class="why">{7}<small>{8}</small>)",
      call.id, fmt::gmtime(call.began.time_since_epoch() / 1s), escaped(call.route), escaped(call.method),
      escaped(call.path), notes, rounded(call.length), timeline(call), escaped(story));
}

}  // namespace

std::string status_page(const Status& status) {
  const auto calls = status.telemetry.recent_calls();
  const bool store_up = status.shared.store->usage().up;
  std::string html = fmt::format(
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
      R"(<title>Backstop</title><link rel="icon" href="data:,"><style>{}</style><header><h1>Backstop</h1><p>{}{}{} calls under way, {} cool-downs)"
      R"( <a href="">refresh</a> <a href="metrics">metrics</a></header>)",
      status_style, status.ready ? badge("good", "ready") : badge("bad", "shutting down"),
      store_up ? badge("good", "store up") : badge("bad", "store down"), status.telemetry.calls_under_way(),
      status.shared.gates.totals().cooling_down);
  if (!status.reload_errors.empty()) {
    html +=
        fmt::format(R"(<pre class="bad">The policy file has errors, so the one before it is still in force:{}{}</pre>)",
                    "\n", escaped(fmt::format("{}", fmt::join(status.reload_errors, "\n"))));
  }
  html += R"(<h2>Routes</h2><section class="routes">)";
  for (const Route& route : status.settings->routes) html += route_card(route, status, calls);
  html += "</section><h2>Recent calls</h2>";
  if (calls.empty())
    return html + R"(<p class="quiet">None yet. Point an SDK's base_url at one of the routes above.</html>)";
  html += R"(<table class="calls"><tr><th>UTC<th>Call<th>Result<th class="took">Took<th>Where the time went)";
  for (const Trace& call : calls) html += call_row(call);
  return html + "</table></html>";
}

}  // namespace backstop
