#include "tests/simulation/world/faulty_vendor.hpp"

#include <fmt/format.h>

#include "tests/simulation/world/dice.hpp"
#include "tests/support/wire.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

using namespace dice;
using namespace wire;

struct Answer {
  std::string type;
  std::string said;
  std::string closing;
  std::string error_event;
};

Answer answer_to(const Seen& seen, Referee& referee) {
  const std::string& path = seen.request.target;
  const std::string word = std::to_string(below(1'000'000'000));
  const std::string stream = "text/event-stream";
  if (contains(path, ":stream")) {
    return {stream, gemini_text(word) + gemini_finish(), "", data_event(R"({"error":{"code":503}})")};
  }
  const bool streams = contains(seen.body(), R"("stream":true)");
  if (path.ends_with("/messages") && !streams) {
    const bool pauses = chance(0.5);
    if (pauses) referee.vendor_pauses(seen, word);
    return {"application/json",
            fmt::format(R"({{"content":["{}"],"stop_reason":"{}"}})", word, pauses ? "pause_turn" : "end_turn")};
  }
  if (path.ends_with("/messages")) {
    return {stream, message_start() + message_text(word) + typed("message_stop"), "",
            message_error("overloaded_error")};
  }
  if (streams) {
    return {stream, chat_role() + chat_text(word) + chat_finish(), chat_done(),
            data_event(R"({"error":{"type":"server_error"}})")};
  }
  return {"application/json", fmt::format(R"({{"id":"{}"}})", word)};
}

Script in_random_pieces(std::string_view bytes) {
  Script script;
  for (const Duration pace = one_of<Duration>({0s, 100ms, 1s}); !bytes.empty();) {
    script.pieces.push_back({up_to(pace), std::string(bytes.substr(0, 1 + below(150)))});
    bytes.remove_prefix(script.pieces.back().bytes.size());
  }
  return script;
}

Script refusal(const Seen& seen, Duration delay, Referee& referee) {
  if (chance(0.3)) return failing(one_of({Cause::connect, Cause::dns, Cause::handshake})).after(delay);
  if (chance(0.4)) {
    const int status = one_of({400, 401, 402, 429, 498, 529});
    if (status == 401 || status == 402) referee.vendor_closes_account(seen);
    return json(status).after(delay);
  }
  const int seconds = one_of({1, 2, 5, 300});
  referee.vendor_hints(seen, now() + delay, seconds * 1s);
  return json(one_of({429, 503})).after(delay).with("Retry-After", std::to_string(seconds));
}

/// Cuts the bytes anywhere, and ends them in a way that the protocol lets a proxy notice.
Script broken(const Answer& answer) {
  std::string bytes = answer.said + answer.closing;
  bytes.resize(below(bytes.size()));
  if (answer.error_event.empty())
    return in_random_pieces(bytes).then(one_of({Script::Ending::drop, Script::Ending::stall}));
  if (chance(0.3)) bytes = bytes.substr(0, contains(bytes, "\n\n") ? bytes.rfind("\n\n") + 2 : 0) + answer.error_event;
  return in_random_pieces(bytes).then(one_of({Script::Ending::clean, Script::Ending::drop, Script::Ending::stall}));
}

}  // namespace

Script faulty_answer(const Seen& seen, double fault_rate, Referee& referee) {
  referee.vendor_got(seen);
  const bool faulty = chance(fault_rate);
  // A refusal comes before any timeout can fire, so the proxy is sure to have heard its hint.
  if (faulty && chance(0.5)) return refusal(seen, up_to(900ms), referee);

  referee.vendor_acts(seen);
  const Duration delay = up_to(one_of<Duration>({100ms, 2s, 8s}));
  if (faulty && chance(0.2)) return json(one_of({408, 499, 500, 502, 503})).after(delay);
  if (faulty && chance(0.3)) return failing(Cause::dropped).after(chance(0.5) ? delay : 2h);

  Answer answer = answer_to(seen, referee);
  if (chance(0.2)) answer.said.insert(0, 600, '\n');  // keep-alive filler
  if (faulty && chance(0.3) && answer.error_event.empty() && !seen.request.target.ends_with("/batches")) {
    return in_random_pieces(std::string(below(600), '\n') +
                            one_of({"", R"({"error":{"code":502}})", R"({"choices":null})"}))
        .after(delay)
        .with("Content-Type", answer.type)
        .with("x-made-for", referee.sender_of(seen));
  }
  referee.vendor_answers(std::string(trim(answer.said)));
  return (faulty ? broken(answer) : in_random_pieces(answer.said + answer.closing))
      .with("x-ratelimit-limit-requests", one_of({"", "", "20", "6000"}))
      .with("x-ratelimit-remaining-requests", one_of({"0", "3", "19"}))
      .with("x-ratelimit-reset-requests", one_of({"", "2s", "1m", "3h"}))
      .after(delay)
      .with("Content-Type", answer.type)
      .with("x-made-for", referee.sender_of(seen));
}

}  // namespace backstop::test
