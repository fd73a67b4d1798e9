#include "tests/simulation/world/referee.hpp"

#include <fmt/format.h>

#include "tests/simulation/world/flaky_store.hpp"
#include "tests/support/virtual_loop.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void Referee::require(bool holds, std::string_view promise, std::string_view detail) {
  if (holds) return;
  broken.push_back(
      fmt::format("at {}: {} ({})", format_duration(now() - VirtualLoop::start), promise, printable(detail, 400)));
}

std::string Referee::client_sends(const Intent& intent, std::string_view token, std::string_view shop) {
  LogicalCall& call = calls_[intent.name];
  ++call.sends;
  if (!intent.effect.empty()) ++sends_of_effects_[intent.effect];
  call.max_attempts = std::max(call.max_attempts, terms.max_attempts);
  return requests_
      .emplace(fmt::format("request {}", requests_.size()),
               Record{intent, terms.total, fmt::format("{} {} {}", intent.caller, token, shop)})
      .first->first;
}

void Referee::vendor_got(const Seen& seen) {
  Record& record = record_of(seen);
  const auto id = seen.request.headers.get(request_header);
  const std::string body = seen.body();
  const JsonView turn = JsonView(body)["messages"];
  LogicalCall& call = calls_.at(record.intent.name);
  const int received = ++call.received[std::string(turn.raw())];
  // A duplicate under the same key may run the call that a keyed client is resending, and is a new call itself.
  const int allowed = record.intent.keyed ? call.max_attempts * call.sends : call.max_attempts + call.sends - 1;
  require(received <= allowed, "the vendor sees max_attempts, and one for each resend", id);

  if (turn.is_set()) {
    ++tally["continued"];
    const std::string word(turn.front()["content"].front().text());
    require(paused_at_.at(word) == seen.host, "a paused turn continues where it began", id);
  }
  for (const Hint& hint : record.hints) {
    require(hint.turn != turn.raw() || hint.host != seen.host || seen.at <= hint.known_at || seen.at >= hint.until,
            "no retry comes before its hint", id);
  }
  if (seen.host == "primary") return;
  ++tally[seen.host == "fallback" ? "fallback" : "member"];
  require(!seen.request.headers.find("authorization"), "no other account gets the caller's credential", id);
  require(record.intent.effect.empty(), "only repeatable calls change account", id);
}

void Referee::vendor_closes_account(const Seen& seen) {
  if (!seen.request.headers.find("x-member")) return;
  ++tally["out"];
  --calls_.at(record_of(seen).intent.name).received[std::string(JsonView(seen.body())["messages"].raw())];
}

void Referee::vendor_acts(const Seen& seen) {
  const Intent& intent = record_of(seen).intent;
  if (intent.effect.empty() || intent.upstream_deduplicates) return;
  const std::string id(seen.request.headers.get(request_header));
  const auto [earlier, is_first] = effects_.emplace(intent.effect, id);
  const bool looks_new = !intent.keyed && intent.hides_resends && earlier->second != id;
  require(is_first || looks_new, "no side effect runs twice", intent.effect);
  earlier->second = id;
}

void Referee::vendor_hints(const Seen& seen, TimePoint known_at, Duration hint) {
  record_of(seen).hints.push_back(
      {std::string(JsonView(seen.body())["messages"].raw()), seen.host, known_at, known_at + hint});
}

void Referee::client_got(const std::string& id, const Reply& reply) {
  // A store's commands cannot be cut short, so the last few may run past the deadline.
  require(reply.took <= requests_.at(id).total + 3 * FlakyStore::longest_delay, "every call ends by its deadline", id);
  if (reply.status == 0) ++tally["left"];
  if (reply["backstop-warning"].starts_with("injected")) ++tally["injected"];
  if (reply.status >= 400) {
    require(!reply["backstop-gave-up"].empty(), "every failure has a reason", id);
    ++tally[std::string(reply["backstop-gave-up"])];
  }
  if (contains(reply.body, "key_conflict")) {
    ++tally["key_conflict"];
    require(sends_of_effects_[requests_.at(id).intent.effect] > 1, "no tenant loses its side effect to another", id);
  }
  if (reply.status != 200) return;
  if (reply["idempotent-replayed"] == "true") ++tally["replayed"];
  if (reply["backstop-rejoined"] == "true") ++tally["rejoined"];
  judge_body(id, reply);
}

/// A continued turn is the one answer that the proxy puts together.
bool Referee::is_joined_turn(std::string_view body) const {
  const JsonView message(body);
  return message.raw() == body && paused_at_.contains(std::string(message["content"].front().text()));
}

void Referee::judge_body(const std::string& id, const Reply& reply) {
  const std::string_view body = trim(reply.body);
  const bool own = reply["x-made-for"] == requests_.at(id).sender;
  require(own, "nobody gets another's answer", id);
  if (reply.flow == Progress::end) {
    ++tally["whole"];
    const auto is_it = [&](const std::string& said) { return body.starts_with(said); };
    require(std::ranges::any_of(answers_, is_it) || is_joined_turn(body), "no cut answer looks whole", body);
  } else if (reply.flow == Progress::cut && reply["content-type"] == "text/event-stream") {
    ++tally["cut"];
    require(contains(body, R"("error")") && reply.body.ends_with("\n\n"), "a cut stream has a whole error event", body);
  }
}

}  // namespace backstop::test
