#include "proxy/pipeline/response/gunzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_inflated_piece = 64 * kib;
constexpr std::size_t largest_legible_body = 16 * mib;

class Inflater {
 public:
  Inflater() {
    constexpr int gzip_or_zlib = MAX_WBITS + 32;
    if (inflateInit2(&stream_, gzip_or_zlib) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Decodes up to one piece, and removes what it used from `input`. Gives false on corrupt input.
  bool inflate_some(std::string_view& input, std::string& out) {
    thread_local std::vector<Bytef> piece(largest_inflated_piece);
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = piece.data();
    stream_.avail_out = static_cast<uInt>(piece.size());
    const int state = inflate(&stream_, Z_SYNC_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    out.append(piece.begin(), piece.end() - stream_.avail_out);
    if (state == Z_STREAM_END) inflateReset(&stream_);  // another member may follow
    return state == Z_OK || state == Z_STREAM_END || state == Z_BUF_ERROR;
  }

 private:
  z_stream stream_{};
};

class DecodingReader final : public AnswerReader {
 public:
  explicit DecodingReader(std::unique_ptr<AnswerReader> reader) : reader_(std::move(reader)) {}

  void add(std::string_view piece) override {
    for (std::string text; reader_; text.clear()) {
      if (!inflater_.inflate_some(piece, text)) return reader_.reset();
      if (text.empty() && piece.empty()) return;
      reader_->add(text);
    }
  }

  AnswerSummary summary() override { return reader_ ? reader_->summary() : AnswerSummary{}; }

 private:
  std::unique_ptr<AnswerReader> reader_;  // null once the bytes are beyond us
  Inflater inflater_;
};

class GunzipBody final : public Body {
 public:
  explicit GunzipBody(std::unique_ptr<Body> inner) : inner_(std::move(inner)) {}

  Task<Progress> read(std::string& out) override {
    for (const std::size_t before = out.size();;) {
      std::string_view input = compressed_;
      if (!inflater_.inflate_some(input, out)) co_return Progress{Progress::cut, Cause::bad_response};
      compressed_.erase(0, compressed_.size() - input.size());
      if (out.size() > before) co_return Progress{};
      if (!compressed_.empty()) continue;
      if (!inner_progress_.goes_on()) co_return inner_progress_;
      inner_progress_ = co_await inner_->read(compressed_);
    }
  }

 private:
  std::unique_ptr<Body> inner_;
  Inflater inflater_;
  std::string compressed_;
  Progress inner_progress_;
};

}  // namespace

Encoding encoding_of(const Headers& headers) {
  const auto name = headers.get("content-encoding");
  if (name.empty() || iequals(name, "identity")) return Encoding::identity;
  return lists_token("gzip,x-gzip,deflate", name) ? Encoding::gzip : Encoding::other;
}

std::unique_ptr<AnswerReader> decoding(Encoding encoding, std::unique_ptr<AnswerReader> reader) {
  if (encoding == Encoding::identity) return reader;
  return std::make_unique<DecodingReader>(encoding == Encoding::gzip ? std::move(reader) : nullptr);
}

void gunzip(Response& response) {
  response.stream = std::make_unique<GunzipBody>(std::move(response.stream));
  response.stream_length.reset();
  response.headers.remove("content-encoding");
}

std::string_view legible_body(const Response& response, std::string& buffer) {
  const Encoding encoding = encoding_of(response.headers);
  if (encoding != Encoding::gzip) return encoding == Encoding::identity ? response.body : std::string_view{};
  Inflater inflater;
  buffer.clear();
  for (std::string_view input = response.body; buffer.size() <= largest_legible_body;) {
    const std::size_t before = buffer.size();
    if (!inflater.inflate_some(input, buffer)) break;
    if (input.empty() && buffer.size() == before) return buffer;
  }
  return {};
}

}  // namespace backstop
