#include "proxy/http/parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <variant>

#include "text/strings.hpp"

namespace backstop {
namespace beast = boost::beast;
namespace http = boost::beast::http;

namespace {

constexpr std::size_t longest_chunk_header_or_trailer = 16 * 1024;

/// Beast reads the first line, the framing and the chunks. Headers reads the other fields, which is far cheaper.
template <bool IsRequest>
class MessageParser final : public http::basic_parser<IsRequest> {
 public:
  std::optional<Head> parse_head(std::string_view bytes) {
    const auto first_line = bytes.substr(0, bytes.find('\n') + 1);
    const auto lines = bytes.substr(first_line.size());
    auto headers = Headers::parse(lines.substr(0, lines.rfind("\r\n")));
    if (!headers) return std::nullopt;
    Head head{.headers = std::move(*headers)};

    thread_local std::string framing;
    framing = first_line;
    // Beast insists on the space before a reason phrase, which clients do not.
    if (!IsRequest && framing.size() == std::string_view("HTTP/1.1 200\r\n").size())
      framing.insert(framing.size() - 2, " ");
    int hosts = 0;
    bool closes = false;
    head.headers.remove_if([&](const Headers::Field& field) {
      hosts += iequals(field.name, "host") ? 1 : 0;
      closes = closes || (iequals(field.name, "connection") && lists_token(field.value, "close"));
      const bool frames = iequals(field.name, "content-length") || iequals(field.name, "transfer-encoding");
      if (frames) framing.append(field.name).append(":").append(field.value).append("\r\n");
      return frames;
    });
    framing += "\r\n";

    head_ = &head;
    this->header_limit(std::numeric_limits<std::uint32_t>::max());  // the reader has applied ours
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    beast::error_code error;
    this->put(boost::asio::buffer(framing), error);
    head_ = nullptr;
    if (error || !this->is_header_done() || hosts > 1) return std::nullopt;
    head.keep_alive = !head.http_1_0 && !closes;
    // Anything but a lone "chunked" could be framed otherwise by the next hop.
    if (encodings_ > 0 && (encodings_ > 1 || !head.chunked || head.content_length || head.http_1_0))
      return std::nullopt;
    head.chunked = head.chunked && !this->is_done();  // a 1xx, 204 or 304 has no body, whatever it claims
    return head;
  }

  Parser::Chunks parse_chunks(std::string_view& bytes, std::string& out) {
    // Beast asserts on the first bytes of an empty body's last chunk, so let all of it arrive.
    if (bytes.empty() || (bytes.starts_with('0') && bytes.size() < 5 && !in_body_)) return Parser::Chunks::need_more;
    out_ = &out;
    this->eager(true);
    beast::error_code error;
    bytes.remove_prefix(this->put(boost::asio::buffer(bytes), error));
    if (this->is_done()) return Parser::Chunks::done;
    const bool malformed = (error && error != http::error::need_more) || bytes.size() > longest_chunk_header_or_trailer;
    return malformed ? Parser::Chunks::malformed : Parser::Chunks::need_more;
  }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, Error& /*error*/) override {
    head_->method = method;
    head_->target = target;
    head_->http_1_0 = version < 11;
  }

  void on_response_impl(int status, Text reason, int version, Error& /*error*/) override {
    head_->status = status;
    head_->reason = reason;
    head_->http_1_0 = version < 11;
  }

  void on_field_impl(http::field field, Text /*name*/, Text value, Error& error) override {
    if (head_ == nullptr) return;
    if (field == http::field::content_length) {
      head_->content_length = parse_number<std::uint64_t>(trim(before(value, ',')));
      if (!head_->content_length) error = http::error::bad_content_length;
    } else {
      ++encodings_;
      head_->chunked = iequals(value, "chunked");
    }
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, Text body, Error& /*error*/) override {
    in_body_ = true;
    out_->append(body.data(), body.size());
    return body.size();
  }

  // The reader counts off bodies that are not chunked by itself.
  std::size_t on_body_impl(Text /*body*/, Error& /*error*/) override { return 0; }
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field /*field*/, Text /*name*/, Text /*value*/, Error& /*error*/) override {}
#endif

  Head* head_ = nullptr;
  std::string* out_ = nullptr;
  int encodings_ = 0;
  bool in_body_ = false;
};

}  // namespace

struct Parser::Beast {
  std::variant<MessageParser<true>, MessageParser<false>> message;
};

Parser::Parser() : beast_(std::make_unique<Beast>()) {}
Parser::~Parser() = default;

std::optional<Head> Parser::parse_head(std::string_view bytes, Expect expect) {
  return expect == Expect::request ? beast_->message.emplace<0>().parse_head(bytes)
                                   : beast_->message.emplace<1>().parse_head(bytes);
}

Parser::Chunks Parser::parse_chunks(std::string_view& bytes, std::string& out) {
  return std::visit([&](auto& message) { return message.parse_chunks(bytes, out); }, beast_->message);
}

std::string_view reason_phrase(int status) {
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  return known == http::status::unknown ? "Error" : std::string_view(http::obsolete_reason(known));
}

}  // namespace backstop
