#include "proxy/http/parser.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

std::optional<Head> request_with(const std::string& lines) {
  return Parser().parse_head("POST /a?b[]=1 HTTP/1.1\r\n" + lines + "\r\n", Parser::Expect::request);
}

TEST(Parser, KeepsTheOrderAndSpellingOfHeaders) {
  const Head head = request_with("x-B: 1\r\nContent-Length: 3\r\nX-a: 2\r\nx-B: 3\r\n").value();
  std::string written;
  head.headers.write_to(written);
  EXPECT_EQ(written, "x-B: 1\r\nX-a: 2\r\nx-B: 3\r\n");
  EXPECT_EQ(head.target, "/a?b[]=1");
  EXPECT_EQ(head.content_length, 3U);
}

TEST(Parser, RefusesWhatTheNextHopCouldFrameOtherwise) {
  for (const auto* lines : {"Content-Length: 1\r\nContent-Length: 2\r\n", "Content-Length: +1\r\n",
                            "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n", "Transfer-Encoding: gzip\r\n",
                            "Transfer-Encoding: gzip, chunked\r\n", "Transfer-Encoding : chunked\r\n", "A: b\nC: d\r\n",
                            "Host: a\r\nHost: b\r\n"}) {
    EXPECT_FALSE(request_with(lines)) << lines;
  }
}

TEST(Parser, RefusesALineThatIsNotAField) {
  for (const auto* lines : {"A\r\n", ": b\r\n", " A: b\r\n", "A B: c\r\n", "\xC3\xA9: b\r\n", "A: b\rc\r\n",
                            "A: \x7F\r\n", "A: b\r\r\n", "A:\n"}) {
    EXPECT_FALSE(request_with(lines)) << lines;
  }
}

TEST(Parser, TrimsAndUnfoldsValues) {
  const Headers headers = request_with("A:\t\xC3\xA9\tb \r\nEmpty: \r\nFolded: c\r\n d\r\n").value().headers;
  EXPECT_EQ(headers.find("a"), "\xC3\xA9\tb");
  EXPECT_EQ(headers.find("EMPTY"), "");
  EXPECT_EQ(headers.find("folded"), "c   d");
  EXPECT_EQ(headers.find("d"), std::nullopt);
}

TEST(Parser, KeepsAStatusThatNoStandardNames) {
  EXPECT_EQ(Parser().parse_head("HTTP/1.1 529 Overloaded\r\n\r\n", Parser::Expect::response).value().status, 529);
}

TEST(Parser, AStatusThatHasNoBodyIsNeverChunked) {
  const auto head =
      Parser().parse_head("HTTP/1.1 204 -\r\nTransfer-Encoding: chunked\r\n\r\n", Parser::Expect::response);
  EXPECT_FALSE(head.value().chunked);
}

TEST(Headers, HopByHopOnesIncludeThoseThatConnectionNames) {
  Headers headers = request_with("Connection: x-hop\r\nX-Hop: 1\r\nTE: trailers\r\nX-Kept: 1\r\n").value().headers;
  headers.remove_hop_by_hop();
  ASSERT_EQ(headers.size(), 1U);
  EXPECT_EQ(headers[0].name, "X-Kept");
}

TEST(Parser, TakesAStatusLineWithNoReasonPhrase) {
  EXPECT_EQ(Parser().parse_head("HTTP/1.1 200\r\n\r\n", Parser::Expect::response).value().status, 200);
}

}  // namespace
}  // namespace backstop::test
