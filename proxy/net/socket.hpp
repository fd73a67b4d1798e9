#pragma once

#include <array>
#include <span>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include "policies/route.hpp"
#include "proxy/net/event_loop.hpp"

namespace backstop {

/// The result of a read or write that does not wait.
struct Transfer {
  enum Status { moved, would_block, closed, failed };

  Status status = moved;
  std::size_t bytes = 0;
};

using Pieces = std::array<std::string_view, 3>;

/// A non-blocking TCP connection on the current EventLoop.
class Socket {
 public:
  Socket() = default;
  explicit Socket(FileDescriptor connected);
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) noexcept = default;

  /// Connects to a numeric address.
  Task<std::error_code> connect(Endpoint address);

  Transfer receive(std::span<char> into);
  Transfer send(const Pieces& pieces);

  /// Whether a receive now could give anything. After a short read it could not, and trying is a wasted call.
  bool may_have_input() const;
  void assume_input();

  Signal::Wait readable();
  /// Keeps may_have_input() up to date while no task waits.
  void watch_for_input() { std::ignore = readable(); }

  /// If it is writable already, this waits for the loop's next turn.
  Signal::Wait writable();

  /// Makes this and every later receive report `closed`, and wakes a task that waits to read.
  void stop_receiving();
  void stop_sending();

  /// Makes the close a reset, which no peer can take for a clean end.
  void reset_on_close();

 private:
  struct State;

  std::shared_ptr<State> state_;
  int reads_without_waiting_ = 0;
  bool receiving_ = true;
};

/// A host's numeric addresses, at least one. It blocks, and throws std::runtime_error with the cause.
std::vector<std::string> addresses_of(const std::string& host);

struct ListeningSocket {
  FileDescriptor descriptor;
  Endpoint endpoint;  // with the real port, where port 0 was asked for
};

struct PortIsBusy : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Needs no loop. Throws std::runtime_error with the cause and the fix.
ListeningSocket listen_on(const Endpoint& endpoint);

/// Accepts connections on the current EventLoop.
class Listener {
 public:
  explicit Listener(FileDescriptor listening);

  /// Whether it may take one of the descriptors that are kept back from calls.
  enum class Takes { spare_descriptor, any_descriptor };

  Task<FileDescriptor> accept(Takes takes = Takes::any_descriptor);

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace backstop
