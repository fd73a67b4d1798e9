#include "proxy/tracing/otlp.hpp"

#include <array>
#include <boost/endian/conversion.hpp>
#include <protozero/pbf_reader.hpp>

#include "proxy/telemetry/version.hpp"

namespace backstop {

namespace {

using protozero::pbf_writer;

// The field numbers of opentelemetry/proto/trace/v1/trace.proto and common.proto.
// clang-format off
namespace request_field { enum { resource_spans = 1 }; }
namespace response_field { enum { partial_success = 1 }; }
namespace partial_success_field { enum { rejected_spans = 1 }; }
namespace resource_spans_field { enum { resource = 1, scope_spans = 2 }; }
namespace resource_field { enum { attributes = 1 }; }
namespace scope_spans_field { enum { scope = 1, spans = 2 }; }
namespace scope_field { enum { name = 1, version = 2 }; }
namespace span_field { enum { trace_id = 1, span_id = 2, parent = 4, name = 5, kind = 6, start = 7, end = 8, attributes = 9, events = 11, status = 15 }; }
namespace event_field { enum { time = 1, name = 2, attributes = 3 }; }
namespace status_field { enum { code = 3 }; }
namespace attribute_field { enum { key = 1, value = 2 }; }
namespace value_field { enum { text = 1, number = 3, list = 5 }; }
namespace list_field { enum { values = 1 }; }
// clang-format on

constexpr int error_status = 2;

void add_text(pbf_writer& message, int field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

template <class... Words>
void add_id(pbf_writer& message, int field, Words... words) {
  const std::array<std::uint64_t, sizeof...(words)> id{boost::endian::native_to_big(words)...};
  message.add_bytes(field, reinterpret_cast<const char*>(id.data()), sizeof id);
}

void add_time(pbf_writer& message, int field, WallTime time) {
  message.add_fixed64(field, time.time_since_epoch() / 1ns);
}

std::size_t size_of_field(std::size_t length) { return 1 + protozero::length_of_varint(length) + length; }

// Attributes are most of a span. With their sizes given, protozero need not move each one once it is written.
// A writer takes only one message of a given size, so each gets its own, at the end of whichever message is open.

void add_attribute(std::string& out, int field, std::string_view key, std::string_view text) {
  pbf_writer message(out);
  pbf_writer attribute(message, field, size_of_field(key.size()) + size_of_field(size_of_field(text.size())));
  add_text(attribute, attribute_field::key, key);
  pbf_writer value(attribute, attribute_field::value, size_of_field(text.size()));
  add_text(value, value_field::text, text);
}

void add_attribute(std::string& out, int field, std::string_view key, std::int64_t number) {
  pbf_writer message(out);
  const std::size_t value_size = 1 + protozero::length_of_varint(number);
  pbf_writer attribute(message, field, size_of_field(key.size()) + size_of_field(value_size));
  add_text(attribute, attribute_field::key, key);
  pbf_writer(attribute, attribute_field::value, value_size).add_int64(value_field::number, number);
}

}  // namespace

SpanWriter::SpanWriter(std::string& out, const TraceContext& context, std::uint64_t parent, Kind kind,
                       std::string_view name, WallTime start, Duration length)
    : out_(out), spans_(out), span_(spans_, scope_spans_field::spans) {
  add_id(span_, span_field::trace_id, context.trace_high, context.trace_low);
  add_id(span_, span_field::span_id, context.span);
  if (parent != 0) add_id(span_, span_field::parent, parent);
  add_text(span_, span_field::name, name);
  span_.add_enum(span_field::kind, static_cast<int>(kind));
  add_time(span_, span_field::start, start);
  add_time(span_, span_field::end, start + length);
}

void SpanWriter::set(std::string_view key, std::string_view text) {
  if (!text.empty()) add_attribute(out_, span_field::attributes, key, text);
}

void SpanWriter::set(std::string_view key, std::int64_t number) {
  add_attribute(out_, span_field::attributes, key, number);
}

void SpanWriter::set_list(std::string_view key, std::string_view only_text) {
  if (only_text.empty()) return;
  pbf_writer attribute(span_, span_field::attributes);
  add_text(attribute, attribute_field::key, key);
  pbf_writer value(attribute, attribute_field::value);
  pbf_writer list(value, value_field::list);
  pbf_writer element(list, list_field::values);
  add_text(element, value_field::text, only_text);
}

void SpanWriter::add_wait(WallTime start, Duration length, std::string_view reason) {
  pbf_writer event(span_, span_field::events);
  add_time(event, event_field::time, start);
  add_text(event, event_field::name, "backstop.wait");
  add_attribute(out_, event_field::attributes, "backstop.wait.reason", reason);
  add_attribute(out_, event_field::attributes, "backstop.wait.ms", length / 1ms);
}

void SpanWriter::fail(std::string_view error_type) {
  set("error.type", error_type);
  pbf_writer(span_, span_field::status).add_enum(status_field::code, error_status);
}

std::string export_request(std::span<const std::pair<std::string, std::string>> resource, std::string_view spans) {
  std::string attributes;

  for (const auto& [key, text] : resource) add_attribute(attributes, resource_field::attributes, key, text);
  std::string scope;
  {
    pbf_writer scope_spans(scope);
    pbf_writer writer(scope_spans, scope_spans_field::scope);
    add_text(writer, scope_field::name, "backstop");
    add_text(writer, scope_field::version, version());
  }
  std::string body;
  {
    pbf_writer request(body);
    pbf_writer resource_spans(request, request_field::resource_spans,
                              size_of_field(attributes.size()) + size_of_field(scope.size() + spans.size()));
    resource_spans.add_message(resource_spans_field::resource, attributes);
    resource_spans.add_bytes_vectored(resource_spans_field::scope_spans, scope, spans);
  }
  return body;
}

std::int64_t rejected_spans_in(std::string_view answer) {
  try {
    protozero::pbf_reader response(answer.data(), answer.size());
    if (!response.next(response_field::partial_success, protozero::pbf_wire_type::length_delimited)) return 0;
    protozero::pbf_reader partial = response.get_message();
    return partial.next(partial_success_field::rejected_spans, protozero::pbf_wire_type::varint) ? partial.get_int64()
                                                                                                 : 0;
  } catch (const protozero::exception&) {
    return 0;  // some collectors answer in JSON or text, whatever they were sent
  }
}

}  // namespace backstop
