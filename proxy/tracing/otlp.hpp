#pragma once

#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>

#include "policies/trace_context.hpp"
#include "text/duration.hpp"

namespace backstop {

/// Writes one span in OTLP's protobuf, as an element of ScopeSpans.spans. It is whole when this is destroyed.
class SpanWriter {
 public:
  enum class Kind { server = 2, client = 3 };

  SpanWriter(std::string& out, const TraceContext& context, std::uint64_t parent, Kind kind, std::string_view name,
             WallTime start, Duration length);

  /// An empty text is left out.
  void set(std::string_view key, std::string_view text);
  void set(std::string_view key, std::int64_t number);
  void set_list(std::string_view key, std::string_view only_text);

  void add_wait(WallTime start, Duration length, std::string_view reason);
  void fail(std::string_view error_type);

 private:
  std::string& out_;
  protozero::pbf_writer spans_;
  protozero::pbf_writer span_;
};

/// The body of a request to a collector, around spans that SpanWriters wrote.
std::string export_request(std::span<const std::pair<std::string, std::string>> resource, std::string_view spans);

/// How many spans a collector's 200 says that it did not take.
std::int64_t rejected_spans_in(std::string_view answer);

}  // namespace backstop
