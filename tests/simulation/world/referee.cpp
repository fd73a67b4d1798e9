#include "tests/simulation/world/referee.hpp"

#include <fmt/core.h>

#include "policies/text/strings.hpp"
#include "tests/simulation/world/flaky_store.hpp"
#include "tests/support/virtual_loop.hpp"

namespace backstop::test {

void Referee::require(bool holds, std::string_view promise, std::string_view detail) {
  if (holds) return;
  broken.push_back(
      fmt::format("at {}: {} ({})", format_duration(now() - VirtualLoop::start), promise, printable(detail, 400)));
}

std::string Referee::client_sends(Sent sent) {
  return requests_.emplace(fmt::format("request {}", requests_.size()), Record{std::move(sent)}).first->first;
}

void Referee::vendor_got(const Seen& seen) {
  Record& record = record_of(seen);
  const auto id = seen.request.headers.get(request_header);
  require(++record.attempts <= record.sent.allowance, "attempts stay within the allowance", id);
  for (const Hint& hint : record.hints) {
    require(hint.host != seen.host || seen.at <= hint.known_at || seen.at >= hint.until,
            "no retry comes before its hint", id);
  }
  if (seen.host != "fallback") return;
  ++tally["fallback"];
  require(!seen.request.headers.find("authorization"), "a fallback gets no caller's credential", id);
  require(record.sent.effect.empty(), "only repeatable calls fall back", id);
}

void Referee::vendor_acts(const Seen& seen) {
  const std::string& effect = record_of(seen).sent.effect;
  require(effect.empty() || effects_.insert(effect).second, "no side effect runs twice", effect);
}

void Referee::vendor_hints(const Seen& seen, TimePoint known_at, Duration hint) {
  record_of(seen).hints.push_back({seen.host, known_at, known_at + hint});
}

void Referee::client_got(const std::string& id, const Reply& reply) {
  // A store's commands cannot be cut short, so the last few may run past the deadline.
  require(reply.took <= requests_.at(id).sent.deadline + 3 * FlakyStore::longest_delay,
          "every call ends by its deadline", id);
  if (reply.status == 0) ++tally["left"];
  if (reply.status >= 400) {
    require(!reply["backstop-gave-up"].empty(), "every failure has a reason", id);
    ++tally[std::string(reply["backstop-gave-up"])];
  }
  if (reply.status != 200) return;
  if (reply["idempotent-replayed"] == "true") ++tally["replayed"];
  if (reply["backstop-rejoined"] == "true") ++tally["rejoined"];
  judge_body(id, reply);
}

void Referee::judge_body(const std::string& id, const Reply& reply) {
  const std::string_view body = reply.body;
  const bool own = reply["x-made-for"] == requests_.at(id).sent.credential;
  require(own, "no answer crosses credentials", id);
  if (reply.flow == Progress::end) {
    ++tally["whole"];
    const auto is_it = [&](const std::string& said) { return body.starts_with(said); };
    require(std::ranges::any_of(answers_, is_it), "no cut answer looks whole", body);
  } else if (reply.flow == Progress::cut && reply["content-type"] == "text/event-stream") {
    ++tally["cut"];
    require(contains(body, R"("error")") && body.ends_with("\n\n"), "a cut stream has a whole error event", body);
  }
}

}  // namespace backstop::test
