#include "tests/unit/pipeline/pool_test.hpp"

#include "policies/targets/affinity.hpp"

namespace backstop::test {
namespace {

TEST(Conversation, IsKnownByItsOpeningWhateverFollowsAndWhereverTheCacheMarksAre) {
  const auto first = conversation_in(
      R"({"system":"s","messages":[{"role":"user","content":[{"type":"text","text":"a","cache_control":{"ttl":"1h"}}]}]})",
      "");
  ASSERT_TRUE(first);
  EXPECT_EQ(
      first,
      conversation_in(
          R"({"messages": [{"content":"a","role":"user"},{"role":"assistant","content":"b"}],"system":[{"text":"s"}],"n":2})",
          ""));
  EXPECT_NE(first, conversation_in(R"({"system":"t","messages":[{"role":"user","content":"a"}]})", ""));
  EXPECT_NE(conversation_in(R"({"input":[{"role":"developer","content":"s"},{"role":"user","content":"a"}]})", ""),
            conversation_in(R"({"input":[{"role":"developer","content":"s"},{"role":"user","content":"b"}]})", ""));
  EXPECT_EQ(conversation_in(R"({"input":"a"})", "s"), conversation_in(R"({"input":"b"})", "s"));
  EXPECT_EQ(conversation_in(R"({"input":"a","prompt_cache_key":"k"})", "s"),
            conversation_in(R"({"prompt_cache_key":"k"})", ""));
  EXPECT_FALSE(conversation_in(R"({"prompt":"a"})", ""));
}

using Members = PoolTest;

TEST_F(Members, SharesByWeightAndANewMemberTakesOnlyItsOwnShare) {
  const auto homes = [&](std::string_view members) {
    configure(fmt::format("pool: [{}]", members));
    for (int topic = 0; topic < 1000; ++topic) call(talk(topic));
    return hosts();
  };
  const std::string before = homes("{upstream: 'http://a'}, {upstream: 'http://b', weight: 3}");
  EXPECT_NEAR(static_cast<double>(std::ranges::count(before, 'b')), 750, 45);
  const std::string after = homes("{upstream: 'http://c'}, {upstream: 'http://b', weight: 3}, {upstream: 'http://a'}");
  EXPECT_NEAR(static_cast<double>(std::ranges::count(after, 'c')), 200, 45);
  EXPECT_TRUE(std::ranges::equal(before, after, [](char was, char is) { return is == was || is == 'c'; }));
}

TEST_F(Members, ASessionHeaderKeepsCallsTogether) {
  configure(pool_of("abcde"));
  for (int topic = 0; topic < 9; ++topic) call(talk(topic, {{"X-Claude-Code-Session-Id", "s"}}));
  const std::string used = hosts();
  EXPECT_EQ(used, std::string(9, used.front()));
}

TEST_F(Members, ARetryGoesToEachOtherMemberAtOnceAndThenToAFallback) {
  configure(pool_of("abc") + ", failover: {after: 3}, fallbacks: [{upstream: 'http://f'}]");
  scripts = {{"a", json(500)}, {"b", json(429)}, {"c", failing(Cause::certificate)}};
  const std::string tried = hosts_for(talk(1));
  EXPECT_THAT(tried.substr(0, 3), ::testing::UnorderedElementsAre('a', 'b', 'c'));
  EXPECT_EQ(tried.substr(3), "f");
  EXPECT_EQ(last.took, 0s);
}

TEST_F(Members, ABadRequestIsNotShoppedAround) {
  configure(pool_of("ab") + ", fallbacks: [{upstream: 'http://f'}]");
  scripts = {{"a", json(400)}, {"b", json(400)}};
  EXPECT_EQ(hosts_for(talk(1)).size(), 1U);
}

TEST_F(Members, AConversationThatMovedStaysAndTheTraceSaysWhy) {
  configure(pool_of("ab"));
  const int topic = topic_at("a");
  scripts["a"] = json(500);
  EXPECT_EQ(hosts_for(talk(topic)), "ab");
  EXPECT_EQ(last["backstop-upstream"], "b");
  EXPECT_EQ(sidecar.last_trace.attempts.back().moved, Move::failure);
  scripts.clear();
  EXPECT_EQ(hosts_for(talk(topic)), "b");
}

TEST_F(Members, ACallThatFindsEveryMemberBusyTakesTheFirstPlaceThatComesFree) {
  configure(pool_of("ab", "max_in_flight: 1"));
  scripts = {{"a", json(200).after(10s)}, {"b", json(200).after(3s)}};
  std::vector<Task<Reply>> calls(5);
  for (Task<Reply>& each : calls) each = begin(talk(1));
  loop.run_out();
  EXPECT_THAT(times(), ElementsAre(0s, 0s, 3s, 6s, 9s));
}

TEST_F(Members, EachMemberKeepsToItsOwnLimitAndOnlyTheWinnerIsCharged) {
  configure(
      "patience: 1h, pool: [{upstream: 'http://a', pacing: {requests_per_minute: 10}}, {upstream: 'http://b', pacing: "
      "{requests_per_minute: 30}}]");
  std::vector<Task<Reply>> calls(200);
  for (int i = 0; i < 200; ++i) calls[i] = begin(talk(i));
  loop.run_out();
  EXPECT_NEAR(to_seconds(times().back()), 240, 5);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(hosts(), 'a')), 50, 1);
}

TEST_F(Members, AMemberThatCoolsDownIsPassedOver) {
  configure(pool_of("ab"));
  const int first = topic_at("a");
  const int second = topic_at("a");
  scripts["a"] = json(429).with("Retry-After", "20");
  EXPECT_EQ(hosts_for(talk(first)), "ab");
  EXPECT_EQ(hosts_for(talk(second)), "b");
  EXPECT_EQ(sidecar.last_trace.attempts.back().moved, Move::no_room);
}

TEST_F(Members, AClosedAccountCostsNoAttemptAndIsTriedEveryHalfMinute) {
  configure(pool_of("abc") + ", retry: {max_attempts: 1}");
  scripts = {{"a", json(401)}, {"b", failing_with(429, "insufficient_quota")}};
  for (int second = 0; second < 100; ++second) {
    for (int i = 0; i < 10; ++i) ASSERT_EQ(call(talk(10 * second + i)).status, 200);
    loop.pass(1s);
  }
  const std::string tried = hosts();
  EXPECT_EQ(std::ranges::count(tried, 'a'), 4);
  EXPECT_EQ(std::ranges::count(tried, 'b'), 4);

  scripts.clear();
  loop.pass(30s);
  for (int topic = 1000; topic < 1090; ++topic) call(talk(topic));
  EXPECT_GT(std::ranges::count(hosts(), 'a'), 15);
}

TEST_F(Members, WhenAllAreOutACallGetsOneOfThemInItsOwnWords) {
  configure(pool_of("abc"));
  for (const auto* member : {"a", "b", "c"}) scripts[member] = failing_with(429, "insufficient_quota");
  EXPECT_EQ(hosts_for(talk(1)).size(), 3U);
  EXPECT_EQ(hosts_for(talk(2)).size(), 1U);
  EXPECT_EQ(last["backstop-gave-up"], "quota_exhausted");
  EXPECT_THAT(last.body, HasSubstr("insufficient_quota"));
}

TEST_F(Members, ASpentPrimaryIsOutOnlyForItsOwnCallerAndWhereQuotaFallsBack) {
  configure("fallbacks: [{upstream: 'http://f'}]");
  scripts["primary"] = failing_with(429, "insufficient_quota");
  EXPECT_EQ(hosts_for(talk(1)), "pf");
  EXPECT_EQ(hosts_for(talk(2)), "f");
  EXPECT_EQ(hosts_for(talk(3, {{"Authorization", "another"}})), "pf");
  configure("fallbacks: [{upstream: 'http://f'}], failover: {when: []}");
  EXPECT_EQ(hosts_for(talk(4)), "p");
}

TEST_F(Members, ASideEffectStaysWithTheFirstMember) {
  configure(pool_of("ab") + ", retry: {max_attempts: 2}");
  scripts["a"] = json(429);
  EXPECT_EQ(hosts_for(post(batches)), "aa");
  scripts["a"] = json(401);
  EXPECT_EQ(hosts_for(post(chat, R"({"background":true})")), "a");
}

class ObjectsInAPool : public PoolTest {
 protected:
  ObjectsInAPool() { configure(pool_of("abc") + ", retry: {max_attempts: 2}, fallbacks: [{upstream: 'http://f'}]"); }

  static Request respond(std::string_view members) {
    return post("/openai/v1/responses", fmt::format(R"({{"model":"m",{}}})", members));
  }
};

TEST_F(ObjectsInAPool, AreSoughtInTurnAtNoAttemptAndThenRemembered) {
  scripts = {{"a", json(404)}, {"b", failing_with(400, "previous_response_not_found")}};
  EXPECT_EQ(hosts_for(respond(R"("previous_response_id":"r")")), "abc");
  EXPECT_EQ(last.status, 200);
  scripts["c"] = json(500);
  EXPECT_EQ(hosts_for(respond(R"("previous_response_id":"r","n":1)")), "cc");
  EXPECT_EQ(hosts_for(respond(R"("previous_response_id":"other")")), "abcc");
  scripts["c"] = json(404);
  EXPECT_EQ(hosts_for(respond(R"("previous_response_id":"none")")), "abc");
  EXPECT_EQ(last.status, 404);
}

TEST_F(ObjectsInAPool, AreFoundWhereAStreamMadeThem) {
  for (const std::string member : {"a", "b", "c"}) {
    scripts[member] =
        events({wire::typed("response.created", fmt::format(R"("response":{{"id":"resp_{}"}})", member)),
                wire::typed("response.output_text.delta", R"("delta":"x")"), wire::typed("response.completed")},
               1s);
  }
  for (int topic = 0; topic < 12; ++topic) {
    const std::string opening = fmt::format(R"({{"role":"user","content":"{}"}})", topic);
    const std::string home = hosts_for(respond(fmt::format(R"("input":[{}])", opening)));
    EXPECT_EQ(hosts_for(respond(fmt::format(R"("previous_response_id":"resp_{}")", home))), home);
    EXPECT_EQ(hosts_for(post(fmt::format("/openai/v1/responses/resp_{}/cancel", home))), home);
    EXPECT_EQ(hosts_for(respond(fmt::format(R"("input":[{},{{"encrypted_content":"e{}"}}])", opening, topic))), home);
  }
}

using ModelRules = PoolTest;

TEST_F(ModelRules, SetTheirOwnTimeoutsAndTargets) {
  configure(
      "timeouts: {attempt: 1s}, fallbacks: [{upstream: 'http://f'}], rules: ["
      "{match: {model: [x, 'o3/*']}, timeouts: {attempt: 1m}}, {match: {model: private}, fallbacks: []},"
      "{match: {model: 'own*'}, pool: [{upstream: 'http://own'}]}]");
  scripts = {{"primary", json(200).after(5s)}, {"own", json(500)}};
  EXPECT_EQ(hosts_for(post(chat, R"({"model":"o3\/pro"})")), "p");
  EXPECT_EQ(hosts_for(post("/gemini/v1/models/x:generateContent", "{}")), "p");
  EXPECT_EQ(hosts_for(post(chat, R"({"model":"mini"})")), "pf");
  EXPECT_EQ(hosts_for(post(chat, R"({"model":"private"})")), "ppppp");
  EXPECT_EQ(hosts_for(post(chat, fmt::format(R"({{"input":"{}","model":"own-1"}})", std::string(2 * mib, 'x')))), "of");
}

}  // namespace
}  // namespace backstop::test
