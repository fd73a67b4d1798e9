#include "proxy/cli/run_summary.hpp"

#include <fmt/format.h>

#include "policies/spend/prices.hpp"

namespace backstop {
namespace {

std::string counted(long count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string tokens_of(const Totals& totals) {
  std::string text;
  if (totals.tokens != Usage{})
    text = fmt::format("; {} input tokens ({} cached), {} output tokens", totals.tokens.input, totals.tokens.cached,
                       totals.tokens.output);
  if (totals.wasted != Usage{})
    text += fmt::format("; {} of them in failed attempts", totals.wasted.input + totals.wasted.output);
  if (totals.estimated_tokens > 0)
    text += fmt::format("; about {} tokens that no vendor reported", totals.estimated_tokens);
  if (totals.saved != Usage{})
    text += fmt::format("; {} tokens saved by replays", totals.saved.input + totals.saved.output);
  return totals.priced_attempts > 0 ? text + "; cost " + format_cost(totals.cost) : text;
}

std::string lines_by_model(const Ledger& ledger, bool has_prices) {
  std::string lines;
  for (const auto& [route, models] : ledger.routes()) {
    for (const auto& [model, account] : models) {
      const Totals& totals = account.totals;
      const std::string tokens = tokens_of(totals);
      if (tokens.empty()) continue;
      const bool lacks_price = has_prices && totals.priced_attempts == 0 && totals.attempts > 0;
      lines += fmt::format("  {} {}: {}{}{}\n", route, model.empty() ? "(no model)" : model,
                           counted(totals.attempts, "attempt", "attempts"), tokens, lacks_price ? "; no price" : "");
    }
  }
  return lines;
}

}  // namespace

std::string summary_of(const Ledger& ledger) {
  const Totals totals = ledger.totals();
  if (totals.calls == 0) {
    return "backstop: no call came through. If the command made any, the policy has no route for their vendor, "
           "or their client ignores variables such as OPENAI_BASE_URL: then run `backstop serve`, and set its base "
           "URL yourself\n";
  }
  std::string summary =
      fmt::format("backstop: {}, {}, {}, {}, {} waited", counted(totals.calls, "call", "calls"),
                  counted(totals.failures, "failure", "failures"), counted(totals.retries, "retry", "retries"),
                  counted(totals.replays, "replay", "replays"), format_duration(totals.waited));
  if (totals.abandoned > 0) summary += fmt::format("; the client gave up on {}", totals.abandoned);
  summary += tokens_of(totals) + "\n" + lines_by_model(ledger, totals.priced_attempts > 0);
  return ledger.spend_refusal().empty() ? summary
                                        : summary + "backstop: calls got 402, since " + ledger.spend_refusal() + "\n";
}

}  // namespace backstop
