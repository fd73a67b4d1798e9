#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "policies/framing/framer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// The offset of the next CR or LF, or the size. Two memchr calls beat a test of every byte; the window keeps
/// them from running far ahead where lines end in CR alone.
std::size_t line_end(std::string_view text, std::size_t from) {
  constexpr std::size_t window = 1024;
  for (; from < text.size(); from += window) {
    const auto part = text.substr(from, window);
    const auto length = before(before(part, '\n'), '\r').size();
    if (length < part.size()) return from + length;
  }
  return text.size();
}

class SseFramer final : public Framer {
 public:
  // A vendor's error may come as bare JSON.
  bool may_start(BodyStart start) const override { return start == BodyStart::events || start == BodyStart::object; }

  std::optional<Event> next(std::string_view unread) override;
  Event last(std::string_view bytes) override;
  std::string_view closing_of(std::string_view bytes) const override { return bytes.ends_with('\n') ? "\n" : "\n\n"; }

  std::string write(std::string_view name, std::string_view data) const override {
    return fmt::format("{}data: {}\n\n", name.empty() ? "" : fmt::format("event: {}\n", name), data);
  }

 private:
  std::size_t searched_ = 0;
  bool line_is_empty_ = true;
  bool after_cr_ = false;  // the last byte searched was a CR, so an LF would belong to it
  std::string joined_data_;
};

}  // namespace

std::unique_ptr<Framer> sse_framer() { return std::make_unique<SseFramer>(); }

BodyStart start_of(std::string_view bytes) {
  // The mark's bytes go singly, since they may arrive so.
  constexpr std::string_view blanks_and_byte_order_mark = " \t\r\n\xEF\xBB\xBF";
  bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(blanks_and_byte_order_mark)));
  if (bytes.starts_with('{')) return BodyStart::object;
  if (bytes.starts_with('[')) return BodyStart::array;
  if (bytes.starts_with('<')) return BodyStart::markup;
  for (const std::string_view field : {"data:", "event:", "id:", "retry:", "error:", ":"}) {
    if (bytes.starts_with(field)) return BodyStart::events;
    if (field.starts_with(bytes)) return BodyStart::undecided;
  }
  return BodyStart::other;
}

std::optional<Event> SseFramer::next(std::string_view unread) {
  while (searched_ < unread.size()) {
    if (std::exchange(after_cr_, false) && unread[searched_] == '\n') {
      // The late half of the CRLF that closed the previous event is passed on by itself.
      if (searched_ == 0) return Event{.size = 1};
      ++searched_;
      continue;
    }
    const auto end = line_end(unread, searched_);
    line_is_empty_ = line_is_empty_ && end == searched_;
    searched_ = end;
    if (end == unread.size()) break;

    const bool crlf = unread.substr(end).starts_with("\r\n");
    after_cr_ = !crlf && unread[end] == '\r';
    searched_ += crlf ? 2 : 1;
    // A comment need not wait for a blank line, which a keep-alive may never send.
    if (std::exchange(line_is_empty_, true) || unread.front() == ':')
      return last(unread.substr(0, std::exchange(searched_, 0)));
  }
  return std::nullopt;
}

Event SseFramer::last(std::string_view bytes) {
  Event event{.size = bytes.size()};
  bytes = without_byte_order_mark(bytes);
  int data_lines = 0;
  for (std::size_t start = 0; start < bytes.size();) {
    const auto line = bytes.substr(start, line_end(bytes, start) - start);
    start += line.size() + 1;
    const auto field = before(line, ':');
    auto value = after(line, ':');
    if (value.starts_with(' ')) value.remove_prefix(1);

    if (field == "event") event.name = value == "message" ? "" : value;  // which is the default
    event.is_error_field |= field == "error";
    if (field != "data" && field != "error") continue;
    if (++data_lines == 2) joined_data_ = event.data;
    event.data = data_lines == 1 ? value : joined_data_.append("\n").append(value);
  }
  return event;
}

}  // namespace backstop
