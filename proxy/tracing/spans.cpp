#include "proxy/tracing/spans.hpp"

#include <array>

#include "proxy/tracing/otlp.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

/// Empty for what is not a generation or an embedding.
std::string_view operation_name(const Call& call) {
  const std::string& path = call.trace.path;
  if (!call.operation().is_inference() || call.operation().only_counts()) return {};
  if (ends_with_any(path, {":generateContent", ":streamGenerateContent", "/interactions"})) return "generate_content";
  if (ends_with_any(path, {"/embeddings", "/api/embed", ":embedContent", ":batchEmbedContents"})) return "embeddings";
  if (path.ends_with("/invoke")) return call.operation().work == Work::scoring ? "embeddings" : "chat";
  if (call.operation().stream == nullptr && !path.ends_with("/converse")) return {};
  return ends_with_any(path, {"/v1/completions", "/api/generate"}) ? "text_completion" : "chat";
}

std::string_view provider_name(const Dialect& dialect) {
  constexpr auto in_conventions =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"gemini", "gcp.gemini"},
                                                                    {"vertex", "gcp.vertex_ai"},
                                                                    {"bedrock", "aws.bedrock"},
                                                                    {"mistral", "mistral_ai"},
                                                                    {"xai", "x_ai"}});
  for (const auto& [ours, theirs] : in_conventions) {
    if (ours == dialect.name()) return theirs;
  }
  return dialect.name();
}

void write_call(const Call& call, std::string& out) {
  const Trace& trace = call.trace;
  const std::string route = call.admission.route ? "/" + trace.route : "";
  const std::string name = route.empty() ? trace.method : trace.method + " " + route;
  SpanWriter span(out, *trace.span, trace.parent_span, SpanWriter::Kind::server, name, trace.began, trace.length);
  span.set("http.request.method", trace.method);
  span.set("http.route", route);
  span.set("url.path", route + trace.path);
  if (trace.status != Trace::client_left) span.set("http.response.status_code", trace.status);
  span.set("gen_ai.request.model", trace.model);
  span.set("backstop.request_id", trace.id);
  span.set("backstop.shared", name_of(trace.sharing));
  if (trace.first_content) span.set("backstop.first_token_ms", *trace.first_content / 1ms);
  for (const WaitRecord& wait : trace.waits) span.add_wait(trace.began + wait.start, wait.length, name_of(wait.reason));
  if (trace.cut || (trace.gave_up && trace.status >= 500))
    span.fail(trace.gave_up ? name_of(*trace.gave_up) : name_of(*trace.cut));
}

void write_attempt(const Call& call, const AttemptRecord& attempt, std::string& out) {
  const Trace& trace = call.trace;
  const Target& upstream = call.target(attempt.target);
  const auto operation = operation_name(call);
  const std::string& model = trace.model_of(attempt);
  const std::string name =
      operation.empty() ? trace.method : std::string(operation).append(model.empty() ? "" : " ").append(model);
  TraceContext context = *trace.span;
  context.span = attempt.span;

  SpanWriter span(out, context, trace.span->span, SpanWriter::Kind::client, name, trace.began + attempt.start,
                  trace.length_of(attempt));
  span.set("http.request.method", trace.method);
  span.set("server.address", upstream.endpoint.host);
  span.set("server.port", upstream.endpoint.port);
  const bool streams = trace.first_content.has_value();
  span.set("url.full", upstream.shown_url().append(
                           request_target_at(upstream, call.dialect(), trace.path,
                                             upstream.dialect == &call.dialect() ? attempt.model : model, streams)));
  span.set("backstop.target", attempt.target_label);
  span.set("backstop.moved", name_of(attempt.moved));
  if (attempt.status != 0) span.set("http.response.status_code", attempt.status);
  if (const auto earlier = &attempt - trace.attempts.data(); earlier > 0) {
    span.set("http.request.resend_count", earlier);
    span.set("backstop.attempt.role", name_of(attempt.role));
  }
  span.set("gen_ai.operation.name", operation);
  if (call.operation().is_inference()) span.set("gen_ai.provider.name", provider_name(*upstream.dialect));
  span.set("gen_ai.request.model", model);
  if (const auto& usage = attempt.usage) {
    span.set("gen_ai.usage.input_tokens", usage->input);
    span.set("gen_ai.usage.output_tokens", usage->output);
    if (usage->cached > 0) span.set("gen_ai.usage.cache_read.input_tokens", usage->cached);
  }
  if (&attempt == trace.decisive_attempt()) span.set_list("gen_ai.response.finish_reasons", trace.stop_reason);
  span.set("backstop.vendor_request_id", attempt.vendor_request_id);
  if (attempt.injected) span.set("backstop.injected_fault", name_of(*attempt.injected));
  if (!trace.has_failed(attempt)) return;
  const bool streamed = attempt.state == AttemptRecord::State::streaming;
  span.fail(!attempt.error_code.empty() ? attempt.error_code
            : streamed                  ? std::string(name_of(*trace.cut))
                                        : attempt.result());
}

}  // namespace

void write_spans(const Call& call, std::string& out) {
  write_call(call, out);
  for (const AttemptRecord& attempt : call.trace.attempts) write_attempt(call, attempt, out);
}

}  // namespace backstop
