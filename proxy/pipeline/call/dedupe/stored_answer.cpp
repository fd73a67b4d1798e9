#include "proxy/pipeline/call/dedupe/stored_answer.hpp"

#include <fmt/format.h>

#include "proxy/core/fact_headers.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::string_view take_until(std::string_view& text, char mark) {
  return before(std::exchange(text, after(text, mark)), mark);
}

}  // namespace

std::string encode_head(ResponseHead head) {
  write_facts(head);
  head.headers.remove("set-cookie");
  head.headers.remove("backstop-gave-up");
  const auto& gave_up = head.gave_up;
  std::string bytes =
      fmt::format("1 {} -{}{} {} {} {}\r\n", head.status, head.inspected ? "i" : "",
                  gave_up && gave_up->may_have_acted ? "a" : "", gave_up ? name_of(gave_up->reason) : "-",
                  head.stream_length ? std::to_string(*head.stream_length) : "-", head.reason);
  head.headers.write_to(bytes);
  return bytes += "\r\n";
}

std::optional<DecodedHead> decode_head(std::string_view bytes) {
  const auto end = bytes.find("\r\n\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  auto lines = bytes.substr(0, end + 2);
  auto first = before(take_until(lines, '\n'), '\r');
  const auto version = take_until(first, ' ');
  const auto status = parse_number<int>(take_until(first, ' '));
  auto headers = Headers::parse(lines);
  if (version != "1" || !status || !headers) return std::nullopt;

  DecodedHead decoded{.size = end + 4};
  ResponseHead& head = decoded.head;
  head.status = *status;
  const auto flags = take_until(first, ' ');
  head.inspected = contains(flags, "i");
  if (const auto reason = gave_up_named(take_until(first, ' '))) {
    head.gave_up = {.reason = *reason, .may_have_acted = contains(flags, "a"), .final_status = status};
    head.status = parse_number<int>(headers->get(original_status_header)).value_or(*status);
  }
  head.stream_length = parse_number<std::uint64_t>(take_until(first, ' '));
  head.reason = first;
  head.headers = std::move(*headers);
  return decoded;
}

std::optional<DecodedHead> decode_head(const Spool& bytes) {
  auto decoded = decode_head(bytes.text(0, 4 * kib));
  return decoded ? std::move(decoded) : decode_head(bytes.text(0, 512 * kib));
}

Response decode_answer(std::string_view bytes) {
  DecodedHead decoded = decode_head(bytes).value();
  Response response(std::move(decoded.head));
  response.body = bytes.substr(decoded.size);
  return response;
}

}  // namespace backstop
