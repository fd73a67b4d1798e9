#include <rapidcheck.h>

#include "policies/framing/framer.hpp"
#include "policies/gate/budget.hpp"
#include "policies/retry/backoff.hpp"
#include "proxy/http/parser.hpp"
#include "proxy/http/writer.hpp"
#include "tests/unit/checks.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

/// Seeded, so that every run tries the same cases.
void for_all(const std::function<void()>& property) {
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{},
                                                rc::detail::TestParams{.seed = 1, .maxSuccess = 500});
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

long any(long from, long below) { return *rc::gen::resize(100, rc::gen::inRange(from, below)); }

std::string any_text(const std::string& alphabet) {
  return *rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
}

TEST(Property, TheQuickSearchesAgreeWithThePlainOnes) {
  for_all([] {
    const std::string text = any_text("aAzZ@`[{\xC1\xE1");
    std::string other = text;
    for (char& c : other) c = static_cast<char>(c ^ (any(0, 12) == 0 ? ' ' : 0));
    RC_ASSERT(iequals(text, other) == (to_lower(text) == to_lower(other)));
    const std::string long_text = "a" + std::string(any(400, 520), ' ') + text;
    RC_ASSERT(may_contain(long_text, "a@z") == contains(text, "a@z"));
    RC_ASSERT(JsonView('"' + text + "\",1").text() == text);
  });
}

TEST(Property, BackoffStaysUnderItsCeilingAndItsMax) {
  for_all([] {
    const BackoffPolicy policy{any(0, 100'000) * 1ms, static_cast<double>(any(1, 100)), any(0, 1'000'000) * 1ms,
                               static_cast<Jitter>(any(0, 4))};
    Backoff backoff(policy);
    for (int retry = 0; retry < 100; ++retry) {
      const Duration wait = backoff.wait(retry, static_cast<double>(any(0, 1000)) / 1000);
      RC_ASSERT(wait >= 0s && wait <= backoff.ceiling(retry) && wait <= policy.max);
    }
  });
}

TEST(Property, ADurationIsReadBackAsItIsShown) {
  for_all([] {
    const Duration duration = any(0, any(1, longest_duration / 1ms)) * 1ms;
    RC_ASSERT(parse_duration(format_duration(duration)) == duration);
  });
}

TEST(Property, NoTenSecondsHoldMoreRetriesThanTheBudget) {
  for_all([] {
    const BudgetPolicy policy{.ratio = 0, .min_per_second = static_cast<double>(any(0, 3))};
    RetryBudget budget;
    std::vector<TimePoint> spent;
    for (TimePoint time{1h}; time < TimePoint{1h + 30s}; time += any(1, 600) * 1ms) {
      if (budget.try_spend(policy, time)) spent.push_back(time);
      const auto recent = std::ranges::count_if(spent, [&](TimePoint at) { return at > time - 10s; });
      RC_ASSERT(static_cast<double>(recent) <= 10 * policy.min_per_second);
    }
  });
}

TEST(Property, EventsAreFoundHoweverTheyAreSplitAndTheirLinesEnd) {
  for_all([] {
    const std::string ending = *rc::gen::element<std::string>("\n", "\r\n", "\r");
    std::vector<std::string> sent(any(1, 6));
    std::string bytes;
    for (std::string& data : sent) {
      data = "x" + any_text("data: []{}");
      bytes.append("data: ").append(data).append(ending).append(ending);
    }
    const auto framer = sse_framer();
    std::vector<std::string> found;
    for (std::string unread; !bytes.empty();) {
      const auto count = any(1, 30);
      unread.append(bytes, 0, count);
      bytes.erase(0, count);
      while (const auto event = framer->next(unread)) {
        if (!event->data.empty()) found.emplace_back(event->data);
        unread.erase(0, event->size);
      }
    }
    RC_ASSERT(found == sent);
  });
}

TEST(Property, AChunkedBodyIsDecodedHoweverItIsSplit) {
  for_all([] {
    std::string sent;
    std::string bytes;
    for (long chunks = any(0, 4); chunks > 0; --chunks) {
      const std::string chunk = "0" + any_text("0a\r\n");
      sent += chunk;
      bytes.append(chunk_header(chunk.size())).append(chunk).append("\r\n");
    }
    bytes += "0\r\n\r\n";
    Parser parser;
    parser.parse_head("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", Parser::Expect::response);
    std::string body;
    auto state = Parser::Chunks::need_more;
    for (std::size_t used = 0, arrived = 0; arrived < bytes.size();) {
      arrived = std::min<std::size_t>(bytes.size(), arrived + any(1, 8));
      auto unread = std::string_view(bytes).substr(used, arrived - used);
      state = parser.parse_chunks(unread, body);
      used = arrived - unread.size();
    }
    RC_ASSERT(state == Parser::Chunks::done);
    RC_ASSERT(body == sent);
  });
}

}  // namespace
}  // namespace backstop::test
