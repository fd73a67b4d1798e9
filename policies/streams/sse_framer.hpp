#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// One server-sent event. Its views last until the framer or the buffer next changes.
struct SseEvent {
  std::size_t size = 0;  // its bytes, the closing blank line included
  std::string_view name;
  std::string_view data;
  bool is_error_field = false;  // its data came as "error:", which older llama.cpp sends and no SDK reads
};

/// What a body's first bytes show it to be.
enum class BodyStart { undecided, events, object, array, markup, other };

BodyStart start_of(std::string_view bytes);

/// Finds the events in a stream of bytes, wherever the bytes were split and however the lines end.
class SseFramer {
 public:
  /// The event that `unread` starts with, if all of it is there. The caller removes each event's bytes, and
  /// otherwise only appends, so that no byte is searched twice.
  std::optional<SseEvent> next(std::string_view unread);

  /// The same for NDJSON, where each line is the data of an event.
  std::optional<SseEvent> next_line(std::string_view unread);

  /// Reads bytes as one event, though no blank line may close them.
  SseEvent parse(std::string_view bytes);

 private:
  std::size_t searched_ = 0;
  bool line_is_empty_ = true;
  bool after_cr_ = false;  // the last byte searched was a CR, so an LF would belong to it
  std::string joined_data_;
};

}  // namespace backstop
