#include "proxy/downstream/http2/http2_head.hpp"

#include <algorithm>

#include "proxy/downstream/request_body.hpp"

namespace backstop {

bool Http2Head::add(std::string_view name, std::string_view value) {
  constexpr std::size_t punctuation = 4;
  size_ += name.size() + value.size() + punctuation;
  if (size_ > limit_) return size_ <= 4 * limit_;
  if (name == ":method") {
    request_.method = value;
  } else if (name == ":path") {
    request_.target = value;
  } else if (name == ":authority" || name == "host") {
    if (host_.empty()) host_ = value;
  } else if (name == "cookie") {
    cookies_.append(cookies_.empty() ? "" : "; ").append(value);
  } else if (name == "content-length") {
    request_.declared_length = parse_number<std::uint64_t>(value);
  } else if (!name.starts_with(':')) {
    lines_.append(name).append(": ").append(value).append("\r\n");
  }
  return lease_.cover(size_, Need::essential);
}

std::variant<Request, Problem> Http2Head::request() && {
  if (size_ > limit_) return head_too_large(limit_);
  if (!host_.empty()) lines_.append("host: ").append(host_).append("\r\n");
  if (!cookies_.empty()) lines_.append("cookie: ").append(cookies_).append("\r\n");
  auto headers = Headers::parse(lines_);
  const auto breaks_line = [](unsigned char c) { return c <= ' ' || c == 0x7F; };
  if (!headers || std::ranges::any_of(request_.method + request_.target, breaks_line))
    return Problem{400, "bad_request", "this is not a valid HTTP/2 request"};
  request_.headers = std::move(*headers);
  request_.headers.remove_hop_by_hop();
  return std::move(request_);
}

}  // namespace backstop
