// Any bytes on a connection give messages that can be written on without changing their framing.
#include <sys/socket.h>

#include "proxy/http/reader.hpp"
#include "proxy/net/event_loop.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

bool is_one_line(std::string_view text) { return text.find_first_of("\r\n") == std::string_view::npos; }

void check(const Head& head) {
  require(!(head.chunked && head.content_length));
  require(is_one_line(head.method) && is_one_line(head.target) && is_one_line(head.reason));
  for (std::size_t i = 0; i < head.headers.size(); ++i) {
    const auto [name, value] = head.headers[i];
    require(is_one_line(name) && is_one_line(value));
    require(!iequals(name, "content-length") && !iequals(name, "transfer-encoding"));
  }
}

Task<> read_messages(FileDescriptor socket, Parser::Expect expect) {
  Stream stream{Socket(std::move(socket))};
  MessageReader reader(stream);
  for (Progress progress{Progress::end}; progress.flow == Progress::end;) {
    const auto read = co_await reader.read_head(expect, 2048);
    const auto* head = std::get_if<Head>(&read);
    if (head == nullptr) co_return;
    check(*head);
    std::string body;
    for (progress = {}; progress.goes_on();) progress = co_await reader.read_body(body);
    require(progress.flow == Progress::cut || head->content_length.value_or(body.size()) == body.size());
  }
}

/// The body, or nothing if it is malformed or unfinished.
std::optional<std::string> dechunk(std::string_view bytes, std::size_t piece_size) {
  Parser parser;
  parser.parse_head("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", Parser::Expect::request);
  std::string body;
  for (std::size_t used = 0, arrived = 0; arrived < bytes.size();) {
    arrived = std::min(bytes.size(), arrived + piece_size);
    auto unread = bytes.substr(used, arrived - used);
    const auto state = parser.parse_chunks(unread, body);
    if (state != Parser::Chunks::need_more) return state == Parser::Chunks::done ? std::optional{body} : std::nullopt;
    used = arrived - unread.size();
  }
  return std::nullopt;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t piece_size = take_piece_size(input);
  const auto whole = dechunk(input, input.size());
  const auto in_pieces = dechunk(input, piece_size);
  require(!whole || !in_pieces || whole == in_pieces);

  static EventLoop loop;
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  require(::send(FileDescriptor(ends[0]).get(), input.data(), input.size(), 0) >= 0);
  loop.run(
      read_messages(FileDescriptor(ends[1]), piece_size % 2 == 0 ? Parser::Expect::request : Parser::Expect::response));
}

}  // namespace backstop::test
