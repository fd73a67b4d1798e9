#pragma once

#include <utility>

#include "proxy/core/message.hpp"
#include "proxy/http/parser.hpp"
#include "proxy/net/stream.hpp"

namespace backstop {

enum class ReadError { closed, malformed, too_large, http2 };

/// Reads the HTTP/1.x messages that arrive on a stream. Cancelling a read loses nothing.
class MessageReader {
 public:
  explicit MessageReader(Stream& stream) : stream_(stream) {}

  Task<std::variant<Head, ReadError>> read_head(Parser::Expect expect, std::size_t limit);

  /// Says that no body follows the head just read, whatever its headers claim.
  void skip_body() { framing_ = Framing::none; }

  /// Says that the rest of the connection is the body, as after a 101.
  void read_until_close() { framing_ = Framing::until_close; }

  /// Appends the next bytes of the body to `out`.
  Task<Progress> read_body(std::string& out);

  /// The same, without waiting. Gives nothing if the stream must become readable first.
  std::optional<Progress> take_body(std::string& out);

  /// The same, but with no copy in between for a body of known length.
  Task<Progress> read_body(Payload& payload);

  bool body_is_done() const { return framing_ == Framing::none; }

  /// Whether bytes have arrived that belong to no message read so far.
  bool has_unread() const { return !unread_.empty(); }

  /// For a connection that will read little for a long time.
  void free_spare_buffer() { unread_.shrink_to_fit(); }

  /// Gives those up, for another protocol to read.
  std::string take_unread() { return std::exchange(unread_, {}); }

  /// Takes in what has arrived, without waiting. Gives false when the peer has closed.
  bool poll();

  /// Ends when the peer closes. What it sends meanwhile is kept for later, up to a bound.
  Task<> until_closed();

 private:
  enum class Framing { none, length, chunked, until_close };

  std::variant<std::monostate, Head, ReadError> take_head(Parser::Expect expect, std::size_t limit);

  Progress count_off(std::size_t bytes);
  void consume(std::size_t bytes);

  Stream& stream_;
  Parser parser_;
  std::string unread_;
  std::size_t searched_ = 0;
  Framing framing_ = Framing::none;
  std::uint64_t length_left_ = 0;
  bool had_long_body_ = false;  // in the last message, which the next is likely to resemble
};

}  // namespace backstop
