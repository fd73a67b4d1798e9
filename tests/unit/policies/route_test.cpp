#include "policies/route.hpp"

#include "policies/callers/access.hpp"
#include "policies/egress.hpp"
#include "policies/idempotency.hpp"
#include "tests/unit/checks.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

TEST(Glob, AStarMatchesAnyRunOfCharacters) {
  EXPECT_TRUE(matches_glob("/search*", "/search"));
  EXPECT_TRUE(matches_glob("/v1/*/files/*", "/v1/a/b/files/c"));
  EXPECT_FALSE(matches_glob("/a*a", "/a"));
  EXPECT_FALSE(matches_glob("/search", "/search/x"));
}

TEST(Paths, EverySpellingOfAParentSegmentIsFound) {
  for (const auto* path : {"/..", "/a/../b", "/a/%2e%2E/b", "/a%2f..%2fb", "/a\\..\\b", "/a/..;x/b"}) {
    EXPECT_TRUE(has_parent_segment(percent_decode(path))) << path;
  }
  for (const auto* path : {"/a..b", "/.../x", "/v1/file..", "/./x"}) EXPECT_FALSE(has_parent_segment(path)) << path;
}

TEST(Upstreams, OnlyUrlsUnderTheirOwnHaveARemainder) {
  const Upstream upstream{.endpoint = {"api.test", 443}, .authority = "api.test", .base_path = "/base"};
  EXPECT_EQ(upstream.remainder_of("https://API.test:443/base/x?y"), "/x?y");
  for (const auto* url : {"https://api.test/basement", "https://api.test.evil/base", "http://api.test/base"}) {
    EXPECT_EQ(upstream.remainder_of(url), std::nullopt) << url;
  }
}

TEST(Egress, NoProxyTakesDomainsPortsAndNetworks) {
  const EgressProxy proxy{.no_proxy = ".corp.test, other.test:8443 10.0.0.0/8"};
  const auto carries = [&](std::string host, std::uint16_t port = 443) {
    return proxy.carries({.endpoint = {std::move(host), port}});
  };
  EXPECT_FALSE(carries("llm.corp.test"));
  EXPECT_FALSE(carries("other.test", 8443));
  EXPECT_FALSE(carries("10.1.2.3"));
  EXPECT_TRUE(carries("notcorp.test"));
  EXPECT_TRUE(carries("other.test"));
  EXPECT_TRUE(carries("11.1.2.3"));
}

TEST(Access, APageOfAnotherOriginIsForeignUnlessListed) {
  const AccessPolicy policy{.origins = {"https://*.app.test"}};
  EXPECT_FALSE(is_foreign_origin(policy, {"127.0.0.1:8484"}));
  EXPECT_FALSE(is_foreign_origin(policy, {"127.0.0.1:8484", "https://my.app.test"}));
  EXPECT_TRUE(is_foreign_origin(policy, {"127.0.0.1:8484", "https://evil.test"}));
  EXPECT_TRUE(is_foreign_origin(policy, {"127.0.0.1:8484", "null"}));
  EXPECT_TRUE(is_foreign_origin(policy, {"127.0.0.1:8484", "", "cross-site"}));
}

TEST(Access, OnlyANameThatAStrangerCouldOwnIsForeign) {
  for (const auto* host : {"127.0.0.1:1", "[::1]:1", "localhost", "backstop:8484"})
    EXPECT_FALSE(is_foreign_host({}, host));
  EXPECT_TRUE(is_foreign_host({}, "rebound.test:8484"));
  EXPECT_FALSE(is_foreign_host({.hosts = {"*.test"}}, "rebound.test:8484"));
}

TEST(IdempotencyKey, IsQuotedOrBareInEitherHeader) {
  EXPECT_EQ(idempotency_key(R"("a\"b")", std::nullopt), "a\"b");
  EXPECT_EQ(idempotency_key("k", R"("k")"), "k");
  EXPECT_THAT(complaint_of([] { idempotency_key("a", "b"); }), HasSubstr("differ"));
  EXPECT_THAT(complaint_of([] { idempotency_key(std::string(256, 'k'), std::nullopt); }), HasSubstr("255"));
}

}  // namespace
}  // namespace backstop::test
