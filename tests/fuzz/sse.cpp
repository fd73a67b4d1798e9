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
  require(inspector.error() || inspector.has_second_generation() ||
          (all.starts_with(bytes) && std::string_view("\n\n").starts_with(added)));
  // The LF of a split CRLF may follow the error event that we add, where it is a harmless blank line.
  if (inspector.error()) std::erase(relayed, '\n');
  return std::tuple{relayed, inspector.is_whole(), inspector.has_content(), inspector.error().has_value(),
                    inspector.stop_reason()};
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t piece_size = take_piece_size(input);
  for (const auto* grammar : {&chat_stream, &responses_stream, &messages_stream, &gemini_stream, &ollama_stream}) {
    require(inspect(*grammar, input, input.size()) == inspect(*grammar, input, piece_size));
  }
}

}  // namespace backstop::test
