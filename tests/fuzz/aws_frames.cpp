// However Bedrock's frames are split, whole ones alone are relayed, and the verdict is the same.

#include <tuple>

#include "policies/streams/stream_inspector.hpp"
#include "policies/vendors/grammars.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/wire.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

auto inspect(const StreamGrammar& grammar, std::string_view bytes, std::size_t piece_size) {
  StreamInspector inspector(grammar);
  std::string unread;
  std::string relayed;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size)
    inspector.take_events(unread += bytes.substr(at, piece_size), relayed);
  inspector.take_last_event(unread, relayed);
  require(inspector.error() || bytes.starts_with(relayed));
  for (std::string_view rest = relayed; !rest.empty() && !inspector.is_foreign();) {
    const auto frame = aws_event_framer()->next(rest);
    require(frame && !frame->is_corrupt);
    rest.remove_prefix(frame->size);
  }
  return std::tuple{relayed, inspector.error().has_value(), inspector.is_whole(), inspector.break_inside()};
}

/// A fuzzer would never guess a checksum, so each line NAME PAYLOAD also becomes a frame, and the input its headers.
std::string framed(std::string_view input) {
  std::string frames;
  for (const auto line : split(input, '\n')) {
    const auto name = before(line, ' ');
    frames += name == "chunk"
                  ? wire::aws_chunk(after(line, ' '))
                  : wire::aws_frame(name, after(line, ' '), name.ends_with("Exception") ? "exception" : "event");
  }
  return frames + wire::aws_frame_of(input, "{}");
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t piece_size = take_piece_size(input);
  for (const std::string& bytes : {std::string(input), framed(input)}) {
    for (const auto* grammar : {&converse_stream, &invoke_stream})
      require(inspect(*grammar, bytes, bytes.size()) == inspect(*grammar, bytes, piece_size));
  }
}

}  // namespace backstop::test
