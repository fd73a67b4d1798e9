#include "proxy/pipeline/call/spend/bill.hpp"

#include "policies/gate/token_estimate.hpp"
#include "proxy/pipeline/caller_identity.hpp"
#include "proxy/pipeline/response/read_along.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

class TextMeter final : public AnswerReader {
 public:
  TextMeter(Call& call, std::size_t attempt) : call_(call), attempt_(attempt) {}

  void add(std::string_view piece) override {
    text_.add(piece);
    call_.trace.attempts[attempt_].written_bytes = text_.bytes();
  }
  AnswerSummary summary() override { return {}; }

 private:
  Call& call_;
  std::size_t attempt_;
  WrittenText text_;
};

}  // namespace

Bill::Bill(Call& call, SpendTable& table, Store& store) : call_(call), tab_(table, store, call.admission.priority) {
  if (const auto& body = call.request.body) {
    body->inspect([&](std::string_view bytes) {
      const bool is_upload = bytes.starts_with("--");  // of audio or images, whose size says nothing of tokens
      demand_.prompt_bytes = is_upload ? 0 : size_of_prompt(bytes).text_bytes;
      demand_.fetches_input = contains(bytes, "_search") || contains(bytes, "Search\"");
    });
  }
  demand_.most_output = call.facts.most_output();
  for (const SpendBound& bound : call.admission.rule->bounds) {
    if (bound.limits.tokens || bound.limits.cost) demand_.fetches_input |= call.facts.stored_object().has_value();
    const bool is_by_caller = bound.limits.by == SpendBy::caller;
    tab_.add(
        bound,
        is_by_caller
            ? identify_caller(call.request, call.primary(), call.policy().idempotency, KeyScope::credentials).caller
            : "");
  }
}

Bill::~Bill() {
  using State = AttemptRecord::State;
  Spent charged;
  std::optional<Usage> answer;
  for (AttemptRecord& attempt : call_.trace.attempts) {
    if (attempt.was_taken) charged.calls = 1;
    const bool has_answered =
        (attempt.state == State::answered || attempt.state == State::streaming) && attempt.status < 300;
    const bool may_have_worked = attempt.may_be_billed && attempt.status != 503;
    if (!has_answered && !may_have_worked && !attempt.usage && attempt.written_bytes == 0) continue;

    const bool is_whole = has_answered && (attempt.state == State::answered || is_stream_whole_);
    Usage usage = billed_usage(attempt.usage, is_whole, demand_.prompt_bytes, attempt.written_bytes);
    // It is written in the background, and no later call need tell us how long it became.
    if (has_answered && !attempt.usage && lists_token("queued,in_progress", call_.trace.stop_reason))
      usage.output = demand_.most_output.value_or(blind_guess_of_tokens);
    const Usage reported = attempt.usage.value_or(Usage{});
    attempt.estimated_tokens = usage.input + usage.output - reported.input - reported.output;
    if (const Price* price = price_of(call_.route().prices, call_.trace.model_of(attempt)))
      attempt.cost = price->cost_of(usage);
    charged = charged + Spent{0, usage.input + usage.output, attempt.cost.value_or(0)};
    if (is_whole) answer = usage;
  }
  tab_.settle(charged, demand_, answer);
}

void measure_written_text(Call& call, Response& response) {
  if (!response.stream || response.status >= 300 || call.operation().work != Work::generation) return;
  read_along(response, std::make_unique<TextMeter>(call, response.attempt),
             [](const AnswerSummary& /*none*/) { return Progress{Progress::end}; });
}

}  // namespace backstop
