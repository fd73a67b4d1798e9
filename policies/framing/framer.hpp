#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// One event of a stream. Its views last until the framer or the buffer next changes.
struct Event {
  std::size_t size = 0;  // its bytes, with whatever closes it
  std::string_view name;
  std::string_view data;
  bool is_error_field = false;  // its data came as "error:", which older llama.cpp sends and no SDK reads
  bool is_exception = false;    // by the headers of its frame
  bool is_corrupt = false;      // so that neither it nor anything after it can be read
};

/// What a body's first bytes show it to be.
enum class BodyStart { undecided, events, object, array, markup, other };

BodyStart start_of(std::string_view bytes);

/// Finds the events in a stream of bytes, wherever the bytes were split, and writes one of our own.
class Framer {
 public:
  virtual ~Framer() = default;

  /// Whether a stream that starts so can be of this kind.
  virtual bool may_start(BodyStart start) const = 0;

  /// The event that `unread` starts with, if all of it is there. The caller removes each event's bytes, and
  /// otherwise only appends, so that no byte is searched twice.
  virtual std::optional<Event> next(std::string_view unread) = 0;

  /// Reads a stream's last bytes as an event, though nothing closes them.
  virtual Event last(std::string_view bytes) = 0;
  /// What must follow those bytes, or the SDKs would drop them.
  virtual std::string_view closing_of(std::string_view bytes) const = 0;

  /// The data must be on one line.
  virtual std::string write(std::string_view name, std::string_view data) const = 0;
};

using MakeFramer = std::unique_ptr<Framer> (*)();

/// Server-sent events, however their lines end.
std::unique_ptr<Framer> sse_framer();

/// NDJSON, where each line is the data of an event.
std::unique_ptr<Framer> line_framer();

/// AWS's binary frames. What it writes is an exception.
std::unique_ptr<Framer> aws_event_framer();

}  // namespace backstop
