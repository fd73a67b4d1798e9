#include "proxy/http/writer.hpp"

#include <array>
#include <charconv>

#include "proxy/http/parser.hpp"

namespace backstop {
namespace {

constexpr std::size_t room_for_the_rest = 128;

}  // namespace

void append_path(std::string& out, std::string_view base_path, std::string_view target) {
  out.append(base_path.empty() && !target.starts_with('/') ? "/" : base_path).append(target);
}

std::string request_head(const Request& request, std::string_view authority, std::string_view base_path) {
  std::string head;
  head.reserve(base_path.size() + request.target.size() + request.headers.written_size_bound() + room_for_the_rest);
  head.append(request.method).append(" ");
  append_path(head, base_path, request.target);
  head.append(" HTTP/1.1\r\n");
  if (!request.headers.find("host")) head.append("Host: ").append(authority).append("\r\n");
  request.headers.write_to(head);
  if (request.body) head += content_length_line(request.body->size());
  if (request.wants_websocket) head += "Connection: Upgrade\r\nUpgrade: websocket\r\n";
  head += "\r\n";
  return head;
}

std::string response_head(const Response& response, std::string_view framing) {
  std::string head;
  head.reserve(response.headers.written_size_bound() + room_for_the_rest);
  head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(response.reason.empty() ? reason_phrase(response.status) : response.reason).append("\r\n");
  response.headers.write_to(head);
  head.append(framing).append("\r\n");
  return head;
}

std::string content_length_line(std::uint64_t length) { return "Content-Length: " + std::to_string(length) + "\r\n"; }

std::string chunk_header(std::size_t size) {
  std::array<char, 2 * sizeof size> digits{};
  return std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr).append("\r\n");
}

}  // namespace backstop
