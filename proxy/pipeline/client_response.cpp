#include "proxy/pipeline/client_response.hpp"

#include <fmt/format.h>

#include "policies/agents/tool_result.hpp"
#include "policies/streams/generic_stream.hpp"
#include "policies/streams/stream_inspector.hpp"
#include "proxy/core/fact_headers.hpp"
#include "proxy/core/forwarding.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/gunzip.hpp"
#include "proxy/pipeline/response/read_along.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// SDKs follow these URLs, key in hand, and would slip past us.
void lead_urls_back(const Call& call, Headers& headers, bool client_uses_tls) {
  const Target& upstream = call.primary();
  for (const std::string_view name : {"Location", "x-goog-upload-url", "x-goog-upload-control-url"}) {
    const auto given = headers.find(name);
    if (!given) continue;
    const std::string_view scheme = upstream.tls ? "https:" : "http:";
    std::string url(*given);
    const bool from_root = url.starts_with('/') && !url.starts_with("//");
    if (url.starts_with('/'))
      url = from_root ? fmt::format("{}//{}{}", scheme, upstream.authority, url) : fmt::format("{}{}", scheme, url);

    if (const auto rest = upstream.remainder_of(url)) {
      const auto origin = from_root ? "" : origin_as_called(call.request.headers, client_uses_tls);
      url = fmt::format("{}/{}{}", origin, call.route().name, *rest);
    }
    if (url != *given) headers.set(name, url);
  }
}

/// Notes what a shared answer had cost.
void note_savings(Call& call, Response& response) {
  const StreamGrammar* grammar = call.operation().stream;
  auto reader = response.inspected && grammar != nullptr && grammar->is_binary()
                    ? event_reader(*grammar)
                    : std::make_unique<GenericStream>(GenericStream::Json::unknown, true);
  if (response.stream) {
    return read_along(response, std::move(reader), [&call](const AnswerSummary& summary) {
      call.trace.saved = summary.usage;
      return Progress{Progress::end};
    });
  }
  std::string buffer;
  reader->add(legible_body(response, buffer));
  call.trace.saved = reader->summary().usage;
  if (!call.trace.saved)
    call.trace.saved = usage_in_headers([&](std::string_view name) { return response.headers.get(name); });
}

void as_tool_result(Call& call, Response& response) {
  std::string buffer;
  const ToolFailure failure{response.status, response.gave_up->reason,
                            response.gave_up->may_have_acted && !call.repeatable(), response.verdict.hint,
                            legible_body(response, buffer)};
  response.set_error(tool_result_block(call.request.headers.get("backstop-tool-use-id"), failure));
}

}  // namespace

void present(Call& call, Response& response, bool client_uses_tls) {
  Trace& trace = call.trace;
  Headers& headers = response.headers;

  if (call.admission.route && !call.admission.via_http_proxy) lead_urls_back(call, headers, client_uses_tls);
  if (response.gave_up && response.status >= 400 && call.admission.rule != nullptr &&
      call.policy().error_format == ErrorFormat::tool_result) {
    as_tool_result(call, response);
  }
  if (trace.sharing != Sharing::none && call.operation().is_inference() && !response.gave_up)
    note_savings(call, response);
  if (trace.sharing == Sharing::none && response.own_error.empty()) trace.answering_attempt = response.attempt;
  write_facts(response);
  trace.status = response.status;
  trace.own_error = response.own_error;
  if (response.gave_up) trace.gave_up = response.gave_up->reason;
  headers.set("Backstop-Attempts", std::to_string(call.history.attempts));
  headers.set("Backstop-Request-Id", trace.id);

  if (call.history.attempts > 0) response.injected_faults = trace.injected_faults();
  if (!response.injected_faults.empty())
    headers.add("Backstop-Warning", "injected faults: " + response.injected_faults);
  if (trace.sharing == Sharing::rejoined) headers.set("Backstop-Rejoined", "true");
  for (const std::string* warning : {&trace.unit_warning, &trace.store_warning}) {
    if (!warning->empty()) headers.add("Backstop-Warning", printable(*warning, 512));
  }
}

std::string error_event(const Call& call, const ResponseHead& head, Progress cut) {
  if (!head.inspected || cut.raises || call.operation().stream == nullptr) return {};
  const StreamGrammar& grammar = *call.operation().stream;
  // Some agents resend only on these words.
  return grammar.error_event(grammar.own_error(
      {status_of(cut.cause), name_of(cut.cause), "Backstop: connection lost: " + describe(cut.cause, call)}));
}

}  // namespace backstop
