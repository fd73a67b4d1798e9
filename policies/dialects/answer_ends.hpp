#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/dialects/usage.hpp"
#include "text/byte_size.hpp"

namespace backstop {

/// The start and the end of an answer of any length, plain or streamed. Every vendor puts its usage and its stop reason
/// there, so the rest need be neither kept nor read.
class AnswerEnds {
 public:
  static constexpr std::size_t kept_of_start = 2 * kib;
  static constexpr std::size_t kept_of_end = 4 * kib;

  void add(std::string_view bytes);

  /// The value of the last member of that name that is set, at any depth.
  JsonView last(std::string_view key) const;

  std::optional<Usage> usage() const;

  /// The error object that is the last thing in it, if there is one.
  JsonView closing_error() const;

 private:
  std::string start_;
  std::string end_;
};

}  // namespace backstop
