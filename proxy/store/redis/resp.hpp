#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proxy/core/spool.hpp"

namespace backstop {

// Redis's protocol, RESP2. A stored answer passes through it a piece at a time, which hiredis cannot do.

struct RedisCommand {
  std::vector<std::string> words;
  SharedBytes last_word;  // where it may be large
  bool has_large_reply = false;

  /// More than this would hold up the commands behind it.
  static constexpr std::uint64_t largest_shared = std::uint64_t{256} * 1024;
  std::uint64_t size() const { return last_word ? last_word->size() : 0; }
  bool is_large() const { return has_large_reply || size() > largest_shared; }

  /// All of it but the bytes of `last_word`, and the CRLF that follows them.
  std::string encoded_start() const;
};

/// Nil reads as empty.
struct RedisReply {
  std::string text;  // of a string or an integer
  std::vector<RedisReply> elements;
  SharedBytes long_text;      // in place of `text`
  std::string error;          // Redis's, or why it gave no reply
  bool is_lost = false;       // with its connection, so the error is ours
  bool may_have_run = false;  // though it is lost

  SharedBytes bytes() const { return long_text ? long_text : Spool::of(text); }
};

class ReplyParser {
 public:
  /// Takes bytes from the front of `input`, up to the end of one reply. Throws std::runtime_error if they make no
  /// sense.
  std::optional<RedisReply> take(std::string_view& input);

 private:
  struct OpenArray {
    RedisReply reply;
    std::size_t length;
  };

  std::optional<RedisReply> take_line(std::string_view& input);
  std::optional<RedisReply> take_bulk(std::string_view& input);

  std::vector<OpenArray> open_;
  std::string text_;
  std::shared_ptr<Spool> long_text_;
  std::uint64_t bulk_left_ = 0;  // its CRLF included
  bool had_room_ = true;         // for this reply
};

}  // namespace backstop
