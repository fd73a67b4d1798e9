#pragma once

#include <optional>
#include <string>

#include "policies/dialects/usage.hpp"

namespace backstop {

inline std::int64_t tokens_in_text(double bytes) { return static_cast<std::int64_t>(bytes + 3) / 4; }

/// Measures what a model wrote, in an answer of any dialect and framing. An event's JSON can be fifty times its text.
class WrittenText {
 public:
  void add(std::string_view piece);
  std::uint64_t bytes() const { return bytes_; }

 private:
  std::uint64_t bytes_ = 0;
  std::string last_string_;  // its start
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool counts_ = false;  // the string that follows
};

/// What to charge for an attempt. `reported` stands as far as it goes: a stream that broke off gave too little.
Usage billed_usage(const std::optional<Usage>& reported, bool is_whole, double prompt_bytes,
                   std::uint64_t answer_bytes);

/// What a request shows of the tokens that it may use.
struct Demand {
  double prompt_bytes = 0;
  std::optional<std::int64_t> most_output;
};

/// Guesses high at what a call will use, by the largest of the recent ones.
class UsageForecast {
 public:
  Usage of(const Demand& demand) const;
  void learn(const Demand& demand, const Usage& usage);

 private:
  double unseen_input_ = 0;  // as of a stored conversation, or an image
  double output_ = 16'000;
  double answers_ = 0;
};

}  // namespace backstop
