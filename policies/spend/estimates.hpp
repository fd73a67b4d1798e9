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
  bool fetches_input = false;  // by a search, or from something stored
};

/// For an answer, or what is fetched, of which nothing is known yet.
inline constexpr std::int64_t blind_guess_of_tokens = 16'000;

/// Short answers say little of the next one, where nothing limits it: a batch may classify first, and then write.
inline constexpr std::int64_t least_guess_of_output = 4'000;

/// Guesses high at what a call will use, by the largest of the recent ones.
class UsageForecast {
 public:
  Usage of(const Demand& demand) const;
  void learn(const Demand& demand, const Usage& usage);

 private:
  struct Peak {
    double value = 0;
    double samples = 0;

    void add(std::int64_t sample);
  };

  // The first two are beyond the prompt's text.
  Peak unseen_input_;
  Peak fetched_input_{blind_guess_of_tokens};
  Peak output_{blind_guess_of_tokens};
};

}  // namespace backstop
