#include "proxy/http/mend_head.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {

std::optional<MendedHead> mend_response_head(std::string_view bytes) {
  std::string head;
  std::string lengths;
  bool is_chunked = false;
  for (std::size_t start = 0, end = 0; (end = bytes.find('\n', start)) != std::string_view::npos; start = end + 1) {
    std::string line(bytes.substr(start, end - start));
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) {
      // Chunks beat a length. The connection is not used again, since its peer may have meant otherwise.
      head += is_chunked ? "Transfer-Encoding: chunked\r\n" : lengths;
      return MendedHead{head + "Connection: close\r\n\r\n", end + 1};
    }
    std::ranges::replace_if(
        line, [](char c) { return is_control(c) || c == '\x7f'; }, ' ');
    const bool is_field = start > 0 && !line.starts_with(' ') && contains(line, ":");
    const std::string name(is_field ? trim(before(line, ':')) : "");
    if (is_field) line.erase(name.size(), line.find(':') - name.size());

    const bool is_plain_coding =
        iequals(name, "transfer-encoding") && lists_token("chunked,identity", trim(after(line, ':')));
    is_chunked = is_chunked || (is_plain_coding && mentions(line, {"chunked"}));
    if (!is_plain_coding) (iequals(name, "content-length") ? lengths : head).append(line).append("\r\n");
  }
  return std::nullopt;
}

}  // namespace backstop
