#pragma once

#include <memory>

#include "proxy/core/headers.hpp"

namespace backstop {

/// The head of a request or a response.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  bool http_1_0 = false;
  bool keep_alive = false;
  bool chunked = false;
  std::optional<std::uint64_t> content_length;
  Headers headers;
};

/// Parses one HTTP/1.x message, with no socket in sight.
class Parser {
 public:
  enum class Expect { request, response };
  enum class Chunks { need_more, done, malformed };

  Parser();
  Parser(const Parser&) = delete;
  ~Parser();

  /// Starts a message with its whole head. Gives nothing if the head is malformed or its framing is ambiguous.
  std::optional<Head> parse_head(std::string_view bytes, Expect expect);

  /// Decodes what it can of a chunked body into `out`, and removes that from `bytes`. Trailers are dropped.
  Chunks parse_chunks(std::string_view& bytes, std::string& out);

 private:
  struct Beast;

  std::unique_ptr<Beast> beast_;
};

/// The usual reason phrase for a status.
std::string_view reason_phrase(int status);

}  // namespace backstop
