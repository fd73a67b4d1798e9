#include "proxy/settings/addresses.hpp"
#include "proxy/store/redis/cluster_map.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

RedisReply parsed_bytewise(std::string_view bytes) {
  ReplyParser parser;
  std::optional<RedisReply> reply;
  for (const char& byte : bytes) {
    EXPECT_FALSE(reply);
    std::string_view piece(&byte, 1);
    reply = parser.take(piece);
  }
  return reply.value();
}

TEST(RedisProtocol, AReplyMayComeInAnyPieces) {
  const std::string large(20'000, 'x');
  const RedisReply reply =
      parsed_bytewise("*5\r\n:7\r\n*1\r\n$4\r\na\r\nb\r\n$-1\r\n$0\r\n\r\n$20000\r\n" + large + "\r\n");
  ASSERT_EQ(reply.elements.size(), 5U);
  EXPECT_EQ(reply.elements[0].text, "7");
  EXPECT_EQ(reply.elements[1].elements.at(0).text, "a\r\nb");
  EXPECT_EQ(reply.elements[2].text + reply.elements[3].text, "");
  EXPECT_TRUE(reply.elements[4].bytes()->text(0, mib) == large);
  EXPECT_THROW(parsed_bytewise("HTTP/1.1 400 Bad Request\r\n"), std::runtime_error);
}

TEST(RedisProtocol, SlotsAreRedissOwn) {
  EXPECT_EQ(slot_of("123456789"), 0x31C3U);
  EXPECT_EQ(slot_of("backstop:{123456789}:live"), 0x31C3U);
}

TEST(RedisProtocol, ARedirectWithNoHostMeansTheSameHost) {
  const Endpoint from{"here", 1};
  EXPECT_EQ(redirect_in("MOVED 5 :7001", from).value().node, (Endpoint{"here", 7001}));
  EXPECT_EQ(redirect_in("ASK 5 ::1:7001", from).value().node, (Endpoint{"::1", 7001}));
  EXPECT_FALSE(redirect_in("MOVED 16384 a:1", from));
}

TEST(RedisProtocol, ASentinelUrlListsItsHosts) {
  const RedisAddress address = parse_redis_url("rediss+sentinel://ann:p%40,s@a,[::1]:7/main/3");
  EXPECT_THAT(address.seeds, ElementsAre(Endpoint{"a", 26379}, Endpoint{"::1", 7}));
  EXPECT_EQ(address.sentinel_name, "main");
  EXPECT_EQ(address.database, 3);
  EXPECT_EQ(address.credentials.password, "p@,s");
  EXPECT_TRUE(address.tls);
  EXPECT_THROW(parse_redis_url("redis+sentinel://a:1"), std::invalid_argument);
}

}  // namespace
}  // namespace backstop::test
