#include "proxy/net/socket.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "proxy/net/event_loop.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

namespace {

using Executor = asio::io_context::executor_type;

/// A peer that always has more must not keep the loop from everyone else.
constexpr int most_reads_without_waiting = 16;
constexpr Duration pause_when_out_of_descriptors = 50ms;

/// Whether a socket is ready in one direction. An Asio wait, once begun, stays out even if its task is cancelled,
/// and serves the next one.
struct Readiness {
  bool ready = false;
  bool watched = false;
  Signal signal;

  template <class State>
  Signal::Wait wait(const std::shared_ptr<State>& state, asio::socket_base::wait_type direction) {
    if (!ready && !std::exchange(watched, true)) {
      state->socket.async_wait(direction, [this, state](error_code /*closed*/) {
        watched = false;
        ready = true;
        signal.notify();
        EventLoop::current().settle_soon();
      });
    }
    return signal.wait_unless(ready);
  }
};

void set_option(int socket, int level, int name, int value) { ::setsockopt(socket, level, name, &value, sizeof value); }

/// NATs drop a connection that is silent for a few minutes, which is how a long generation looks.
void tune(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 15);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
}

Transfer::Status status_of_error() {
  return errno == EAGAIN || errno == EINTR ? Transfer::would_block : Transfer::failed;
}

}  // namespace

struct Socket::State {
  asio::basic_stream_socket<tcp, Executor> socket{EventLoop::current().io()};
  Readiness input;
  Readiness output;
  int reads_without_waiting = 0;
  bool receiving = true;
  std::optional<error_code> connect_result;
};

Socket::Socket(FileDescriptor connected) : state_(std::make_shared<State>()) {
  tune(connected.get());
  state_->socket.assign(tcp::v6(), connected.get());  // Asio uses the protocol only to open sockets
  connected.release();
  state_->input.ready = true;
}

Socket& Socket::operator=(Socket&& other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Socket::~Socket() {
  error_code ignored;
  if (state_) state_->socket.close(ignored);
}

Task<std::error_code> Socket::connect(Endpoint address) {
  state_ = std::make_shared<State>();
  error_code error;
  const tcp::endpoint peer(asio::ip::make_address(address.host, error), address.port);
  if (error) co_return error;
  FileDescriptor opened(::socket(peer.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!opened) co_return std::error_code(errno, std::generic_category());
  tune(opened.get());
  state_->socket.assign(peer.protocol(), opened.get(), error);
  if (error) co_return error;
  opened.release();
  state_->socket.async_connect(peer, [state = state_](error_code result) {
    state->connect_result = result;
    state->output.signal.notify();
    EventLoop::current().settle_soon();
  });
  co_await state_->output.signal.wait_unless(false);
  co_return *state_->connect_result;
}

Transfer Socket::receive(std::span<char> into) {
  if (!state_->receiving) return {Transfer::closed};
  const auto count = ::recv(state_->socket.native_handle(), into.data(), into.size(), MSG_DONTWAIT);
  if (count == 0) return {Transfer::closed};
  const Transfer result =
      count > 0 ? Transfer{Transfer::moved, static_cast<std::size_t>(count)} : Transfer{status_of_error()};
  if (result.status == Transfer::failed) return result;
  state_->input.ready = result.bytes == into.size() && ++state_->reads_without_waiting < most_reads_without_waiting;
  if (!state_->input.ready) state_->reads_without_waiting = 0;
  return result;
}

Transfer Socket::send(const Pieces& pieces) {
  std::array<iovec, std::tuple_size_v<Pieces>> vectors{};
  msghdr message{};
  message.msg_iov = vectors.data();
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors.at(message.msg_iovlen++) = {const_cast<char*>(piece.data()), piece.size()};
  }
  const int socket = state_->socket.native_handle();
  constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  const auto count = message.msg_iovlen == 1 ? ::send(socket, vectors[0].iov_base, vectors[0].iov_len, flags)
                                             : ::sendmsg(socket, &message, flags);
  state_->output.ready = false;
  return count < 0 ? Transfer{status_of_error()} : Transfer{Transfer::moved, static_cast<std::size_t>(count)};
}

bool Socket::may_have_input() const { return state_->input.ready; }
void Socket::assume_input() { state_->input.ready = true; }

Signal::Wait Socket::readable() { return state_->input.wait(state_, tcp::socket::wait_read); }
Signal::Wait Socket::writable() { return state_->output.wait(state_, tcp::socket::wait_write); }

void Socket::stop_receiving() {
  state_->receiving = false;
  state_->input.ready = true;
  state_->input.signal.notify();
}

void Socket::stop_sending() { ::shutdown(state_->socket.native_handle(), SHUT_WR); }

void Socket::reset_on_close() {
  const linger abortive{1, 0};
  ::setsockopt(state_->socket.native_handle(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
}

struct Listener::State {
  asio::basic_socket_acceptor<tcp, Executor> socket{EventLoop::current().io()};
  Readiness arrivals;
};

ListeningSocket listen_on(const Endpoint& endpoint) {
  asio::io_context io;
  tcp::acceptor acceptor(io);
  try {
    const auto found = tcp::resolver(io).resolve(endpoint.host, std::to_string(endpoint.port), {});
    const auto v4 =
        std::find_if(found.begin(), found.end(), [](const auto& e) { return e.endpoint().address().is_v4(); });
    const tcp::endpoint address = *(v4 == found.end() ? found.begin() : v4);
    acceptor.open(address.protocol());
    ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.non_blocking(true);
    acceptor.bind(address);
    acceptor.listen();
  } catch (const boost::system::system_error& error) {
    const bool busy = error.code() == asio::error::address_in_use;
    const std::string message =
        fmt::format("cannot listen on {}: {}; {}choose another address with --listen or --admin", to_string(endpoint),
                    error.code().message(), busy ? "stop the program that holds the port, or " : "");
    if (busy) throw PortIsBusy(message);
    throw std::runtime_error(message);
  }
  const Endpoint bound{endpoint.host, acceptor.local_endpoint().port()};
  return {FileDescriptor(acceptor.release()), bound};
}

Listener::Listener(FileDescriptor listening) : state_(std::make_shared<State>()) {
  state_->socket.assign(tcp::v6(), listening.release());
}

Listener::~Listener() {
  error_code ignored;
  state_->socket.close(ignored);
}

Task<FileDescriptor> Listener::accept() {
  for (;;) {
    FileDescriptor accepted(::accept4(state_->socket.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    if (accepted) co_return std::move(accepted);
    if (errno == EAGAIN) {
      state_->arrivals.ready = false;
      co_await state_->arrivals.wait(state_, tcp::acceptor::wait_read);
    } else if (errno != ECONNABORTED && errno != EINTR) {
      log::warn_rarely("cannot accept a connection", {{"error", std::generic_category().message(errno)}});
      co_await sleep_for(pause_when_out_of_descriptors);
    }
  }
}

}  // namespace backstop
