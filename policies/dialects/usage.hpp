#pragma once

#include <array>
#include <functional>
#include <optional>

#include "text/json_view.hpp"

namespace backstop {

/// The tokens of one answer.
struct Usage {
  std::int64_t input = 0;   // cached ones included
  std::int64_t output = 0;  // reasoning included
  std::int64_t cached = 0;
  std::int64_t newly_cached = 0;

  bool operator==(const Usage&) const = default;

  Usage& operator+=(const Usage& more) {
    return *this = {input + more.input, output + more.output, cached + more.cached, newly_cached + more.newly_cached};
  }
};

/// Gathers an answer's usage from the counts that it gives, in any dialect. A later count replaces an earlier one,
/// unless it is 0.
class UsageCounter {
 public:
  /// Takes an object such as `usage` or `usageMetadata`.
  void read(JsonView counts);
  /// Takes one count, if its name is that of one.
  void read(std::string_view name, JsonView count);

  /// Nothing if the answer gave none.
  std::optional<Usage> usage() const;

  enum Part {
    whole_prompt,
    prompt,
    cache_read,
    cache_write,
    tool_prompt,
    cached_part,
    completion,
    thoughts,
    total,
    parts
  };

 private:
  std::array<std::int32_t, parts> counts_{};
  bool has_any_ = false;
};

/// As Bedrock gives it for a model whose answer does not. `header` gives an answer's header, or nothing.
std::optional<Usage> usage_in_headers(const std::function<std::string_view(std::string_view)>& header);

}  // namespace backstop
