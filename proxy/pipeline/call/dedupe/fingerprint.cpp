#include "proxy/pipeline/call/dedupe/fingerprint.hpp"

#include <cstring>

#include "proxy/async/loop.hpp"
#include "proxy/core/sha256.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::uint64_t bytes_per_turn = 1 * mib;

std::string multipart_delimiter(std::string_view content_type) {
  if (!istarts_with(content_type, "multipart/")) return {};
  for (const auto parameter : split(content_type, ';')) {
    if (!istarts_with(parameter, "boundary=")) continue;
    const auto value = after(parameter, '=');
    return "--" + std::string(value.starts_with('"') ? before(value.substr(1), '"') : value);
  }
  return {};
}

/// Hashes the bytes between delimiters, and apart from them, where each delimiter stood.
class BodyHasher {
 public:
  explicit BodyHasher(std::string delimiter) : delimiter_(std::move(delimiter)) {}

  void add(std::string_view piece) {
    if (delimiter_.empty()) return hash(piece);
    std::string_view text = tail_.append(piece);
    while (const auto* found =
               static_cast<const char*>(::memmem(text.data(), text.size(), delimiter_.data(), delimiter_.size()))) {
      const auto length = static_cast<std::size_t>(found - text.data());
      hash(text.substr(0, length));
      layout_.add_field(std::to_string(hashed_));
      text.remove_prefix(length + delimiter_.size());
    }
    const auto undecided = std::min(text.size(), delimiter_.size() - 1);  // may be the start of a delimiter
    hash(text.substr(0, text.size() - undecided));
    tail_.erase(0, tail_.size() - undecided);
  }

  std::string digest() { return content_.add(tail_).digest() + layout_.digest(); }

 private:
  void hash(std::string_view bytes) {
    content_.add(bytes);
    hashed_ += bytes.size();
  }

  std::string delimiter_;
  std::string tail_;
  std::uint64_t hashed_ = 0;
  Sha256 content_;
  Sha256 layout_;
};

}  // namespace

Task<std::string> fingerprint_of(const Request& request) {
  Sha256 fingerprint;
  fingerprint.add_field(request.method).add_field(request.target);
  BodyHasher hasher(multipart_delimiter(request.headers.get("content-type")));
  const auto body = request.body;
  if (body && !body->is_complete()) co_await body->until_it_has(body->size());
  std::string buffer;
  for (std::uint64_t offset = 0, turn_end = bytes_per_turn; body && offset < body->size();) {
    if (offset >= turn_end) {
      turn_end = offset + bytes_per_turn;
      co_await sleep_for(0s);
    }
    const auto piece = body->read(offset, buffer);
    hasher.add(piece);
    offset += piece.size();
  }
  co_return fingerprint.add(hasher.digest()).digest();
}

}  // namespace backstop
