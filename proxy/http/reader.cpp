#include "proxy/http/reader.hpp"

#include "proxy/http/mend_head.hpp"
#include "proxy/net/event_loop.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t head_read = 16 * kib;
constexpr std::size_t head_read_before_long_body = 2 * kib;

constexpr std::size_t largest_idle_buffer = 4 * kib;
constexpr std::size_t most_pipelined = 64 * kib;
constexpr std::string_view blank_line = "\r\n\r\n";

constexpr Progress dropped{Progress::cut, Cause::dropped};

/// Spots TLS on a plain port and bare line feeds, whose senders would wait for an answer as long as we for a CRLF.
bool cannot_become_a_head(std::string_view bytes, std::size_t from) {
  return static_cast<unsigned char>(bytes.front()) < ' ' || contains(bytes.substr(from), "\n\n") ||
         contains(bytes.substr(from), "\n\r\n");
}

}  // namespace

Task<std::variant<Head, ReadError>> MessageReader::read_head(Parser::Expect expect, std::size_t limit) {
  for (;;) {
    auto taken = take_head(expect, limit);
    if (auto* head = std::get_if<Head>(&taken)) co_return std::move(*head);
    if (auto* error = std::get_if<ReadError>(&taken)) co_return *error;
    // A long body needs a second read anyway, which takes it to its place without a copy.
    const Transfer got = stream_.read(unread_, had_long_body_ ? head_read_before_long_body : head_read);
    if (got.status == Transfer::would_block) {
      co_await stream_.readable();
    } else if (got.status != Transfer::moved) {
      co_return ReadError::closed;
    } else {
      co_await take_turns();
    }
  }
}

std::variant<std::monostate, Head, ReadError> MessageReader::take_head(Parser::Expect expect, std::size_t limit) {
  if (searched_ == 0) consume(std::min(unread_.size(), unread_.find_first_not_of("\r\n")));
  if (unread_.empty()) return {};
  const std::size_t end = unread_.find(blank_line, searched_);
  std::size_t size = end == std::string::npos ? unread_.size() : end + blank_line.size();
  if (size > limit) return ReadError::too_large;
  if (end == std::string::npos && !cannot_become_a_head(unread_, searched_)) {
    searched_ = size - std::min(size, blank_line.size());
    return {};
  }

  searched_ = 0;
  auto head =
      end == std::string::npos ? std::nullopt : parser_.parse_head(std::string_view(unread_).substr(0, size), expect);
  if (const auto mended = head || expect == Parser::Expect::request ? std::nullopt : mend_response_head(unread_)) {
    head = parser_.parse_head(mended->text, expect);
    size = mended->original_size;
  }
  if (!head) return unread_.starts_with("PRI * HTTP/2.0\r\n") ? ReadError::http2 : ReadError::malformed;
  consume(size);
  length_left_ = head->content_length.value_or(0);
  had_long_body_ = length_left_ > head_read;
  if (head->chunked) {
    framing_ = Framing::chunked;
  } else if (!head->content_length && expect == Parser::Expect::response) {
    framing_ = Framing::until_close;
  } else {
    framing_ = length_left_ == 0 ? Framing::none : Framing::length;
  }
  return std::move(*head);
}

Task<Progress> MessageReader::read_body(std::string& out) {
  for (;;) {
    if (const auto progress = take_body(out)) co_return *progress;
    co_await stream_.readable();
  }
}

std::optional<Progress> MessageReader::take_body(std::string& out) {
  if (framing_ == Framing::none) return Progress{Progress::end};
  const std::size_t body_read = memory_pool.piece_size();

  while (framing_ == Framing::chunked) {
    const std::size_t before = out.size();
    std::string_view left = unread_;
    const auto chunks = parser_.parse_chunks(left, out);
    consume(unread_.size() - left.size());
    if (chunks == Parser::Chunks::malformed) return Progress{Progress::cut, Cause::bad_response};
    if (chunks == Parser::Chunks::done) framing_ = Framing::none;
    if (body_is_done() || out.size() > before) return Progress{body_is_done() ? Progress::end : Progress::more};
    const Transfer got = stream_.read(unread_, body_read);
    if (got.status == Transfer::would_block) return std::nullopt;
    if (got.status != Transfer::moved) return dropped;
  }

  const std::size_t wanted = framing_ == Framing::length ? std::min<std::uint64_t>(length_left_, body_read) : body_read;
  if (!unread_.empty()) {
    const std::size_t count = std::min(wanted, unread_.size());
    out.append(unread_, 0, count);
    consume(count);
    return count_off(count);
  }
  const Transfer got = stream_.read(out, wanted);
  if (got.status == Transfer::would_block) return std::nullopt;
  if (got.status == Transfer::moved) return count_off(got.bytes);
  return got.status == Transfer::closed && framing_ == Framing::until_close ? Progress{Progress::end} : dropped;
}

Task<Progress> MessageReader::read_body(Payload& payload) {
  if (framing_ != Framing::length) {
    std::string piece;
    const Progress progress = co_await read_body(piece);
    payload.append(piece);
    co_return progress;
  }
  for (;;) {
    const auto space = payload.space();
    const auto room = space.first(std::min<std::uint64_t>(space.size(), length_left_));
    const Transfer got =
        unread_.empty() ? stream_.read(room) : Transfer{Transfer::moved, unread_.copy(room.data(), room.size())};
    if (got.status == Transfer::moved) {
      consume(std::min(got.bytes, unread_.size()));
      payload.commit(got.bytes);
      co_return count_off(got.bytes);
    }
    if (got.status != Transfer::would_block) co_return dropped;
    co_await stream_.readable();
  }
}

Progress MessageReader::count_off(std::size_t bytes) {
  if (framing_ == Framing::length && (length_left_ -= bytes) == 0) framing_ = Framing::none;
  return {body_is_done() ? Progress::end : Progress::more};
}

void MessageReader::consume(std::size_t bytes) {
  if (bytes == 0) return;
  unread_.erase(0, bytes);
  if (unread_.capacity() > largest_idle_buffer && unread_.size() <= blank_line.size()) unread_.shrink_to_fit();
}

bool MessageReader::poll() {
  const Transfer got = stream_.read(unread_, head_read);
  return got.status == Transfer::moved || got.status == Transfer::would_block;
}

Task<> MessageReader::until_closed() {
  while (unread_.size() < most_pipelined) {
    const std::size_t before = unread_.size();
    if (!poll()) co_return;
    if (unread_.size() == before) co_await stream_.readable();
  }
  co_await sleep_until(never);
}

}  // namespace backstop
