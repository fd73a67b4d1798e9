#pragma once

#include "proxy/core/message.hpp"
#include "text/duration.hpp"

namespace backstop {

inline constexpr Duration head_check = 10s;  // a head that is incomplete at two checks in a row is too slow
inline constexpr Duration longest_idle = 10min;
inline constexpr Duration longest_linger = 5s;

/// Node discards bytes that it has not yet handed on when a stream breaks, so the error event gets a head start.
inline constexpr Duration time_to_read_error = 200ms;

struct BodyTerms {
  std::uint64_t limit = 0;

  TimePoint deadline;
  bool may_pace = false;  // then the request gets a large body at once, which is read only as it is wanted
};

/// The server's side of one client's connection, or of one stream in it. A simulation stands in for the socket here.
class ClientLink {
 public:
  virtual ~ClientLink() = default;

  virtual bool is_tls() const = 0;

  /// The next request, without its body. Gives nothing when there will be none, and has then said why if it could.
  virtual Task<std::optional<Request>> read_head(std::size_t limit) = 0;
  /// Reads the body of the request just read. Gives a problem of status 0 if the client left.
  virtual Task<std::optional<Problem>> read_body(Request& request, const BodyTerms& terms) = 0;

  /// Ends when the client leaves.
  virtual Task<> until_gone() = 0;
  /// Sends a 102, if the client's version of HTTP has them.
  virtual Task<bool> send_processing() = 0;

  /// Sends an answer, and gives how its body ended, or nothing if the client left. After a cut, call break_off().
  virtual Task<std::optional<Progress>> send(Response& response) = 0;
  /// Sends `last_bytes`, and ends the stream in a way that no client takes for its end, unless `cleanly`. Do not
  /// close().
  virtual Task<> break_off(std::string last_bytes, bool cleanly) = 0;
  /// Sends a 101, and then relays bytes both ways until either side closes.
  virtual Task<> tunnel(Response& response) = 0;

  virtual bool keeps_alive() const = 0;
  virtual void close_after_answer() = 0;
  /// Lets a client that is still sending read our last answer, which an immediate close would destroy.
  virtual Task<> close() = 0;
  /// Makes the client count as gone to whoever reads or watches. We can still write.
  virtual void stop_reading() = 0;

  /// How long the client has kept streams waiting, since this was last asked.
  Duration take_time_blocked() {
    note_written();
    return std::exchange(blocked_, {});
  }

 protected:
  void note_writing() { writing_since_ = now(); }
  void note_written() { blocked_ += now() - std::min(now(), std::exchange(writing_since_, never)); }

 private:
  TimePoint writing_since_ = never;
  Duration blocked_{};
};

}  // namespace backstop
