// However a stream is split, the same bytes are relayed and the verdict is the same.
#include <tuple>

#include "policies/streams/stream_inspector.hpp"
#include "policies/vendors/grammars.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace backstop::test {
namespace {

auto inspect(const StreamGrammar& grammar, std::string_view bytes, std::size_t piece_size) {
  StreamInspector inspector(grammar);
  std::string unread;
  std::string relayed;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    inspector.take_events(unread += bytes.substr(at, piece_size), relayed);
  }
  inspector.take_last_event(unread, relayed);
  const std::string all = relayed + unread;
  const auto added = std::string_view(all).substr(std::min(all.size(), bytes.size()));
  require(inspector.error() || inspector.break_inside().has_value() ||
          (all.starts_with(bytes) && std::string_view("\n\n").starts_with(added)));
  return std::pair{relayed, std::tuple{inspector.error().has_value(), inspector.is_whole(), inspector.has_content(),
                                       inspector.stop_reason()}};
}

/// The LF of a split CRLF may outlive the bare error that it ended. After another line's end it is harmless.
bool differ_only_in_late_line_feeds(std::string_view whole, std::string_view split) {
  for (char before = '\n'; !whole.empty() || !split.empty();) {
    if (!whole.empty() && split.starts_with(whole.front())) {
      before = whole.front();
      whole.remove_prefix(1);
      split.remove_prefix(1);
    } else if (before == '\r' && whole.starts_with('\n')) {
      whole.remove_prefix(1);
    } else if ((before == '\n' || before == '\r') && split.starts_with('\n')) {
      split.remove_prefix(1);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t piece_size = take_piece_size(input);
  for (const auto* grammar : {&chat_stream, &responses_stream, &messages_stream, &gemini_stream, &ollama_stream}) {
    const auto [whole, verdict] = inspect(*grammar, input, input.size());
    const auto [split, verdict_when_split] = inspect(*grammar, input, piece_size);
    const bool has_error = std::get<0>(verdict);
    require(verdict == verdict_when_split);
    require(whole == split || (has_error && differ_only_in_late_line_feeds(whole, split)));
  }
}

}  // namespace backstop::test
