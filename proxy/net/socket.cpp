#include "proxy/net/socket.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

namespace {

constexpr int most_reads_without_waiting = 16;
constexpr Duration pause_when_out_of_descriptors = 50ms;

void set_option(int socket, int level, int name, int value) { ::setsockopt(socket, level, name, &value, sizeof value); }

/// NATs drop a connection that is silent for a few minutes, which is how a long generation looks.
void tune(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 15);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
}

Transfer::Status status_of_error() { return errno == EAGAIN ? Transfer::would_block : Transfer::failed; }

}  // namespace

Socket::Socket(FileDescriptor connected) : watched_(std::make_unique<Watched>(std::move(connected))) {
  tune(watched_->get());
  assume_input();
}

Task<std::error_code> Socket::connect(Endpoint address) {
  const auto last_error = [] { return std::error_code(errno, std::generic_category()); };
  error_code error;
  const tcp::endpoint peer(asio::ip::make_address(address.host, error), address.port);
  if (error) co_return error;
  FileDescriptor opened(::socket(peer.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!opened) co_return last_error();
  tune(opened.get());
  if (::connect(opened.get(), peer.data(), static_cast<socklen_t>(peer.size())) < 0 && errno != EINPROGRESS)
    co_return last_error();
  watched_ = std::make_unique<Watched>(std::move(opened));
  co_await watched_->output.wait();
  int result = 0;
  socklen_t size = sizeof result;
  ::getsockopt(watched_->get(), SOL_SOCKET, SO_ERROR, &result, &size);
  co_return std::error_code(result, std::generic_category());
}

Transfer Socket::receive(std::span<char> into) {
  if (!receiving_) return {Transfer::closed};
  const auto count = ::recv(watched_->get(), into.data(), into.size(), MSG_DONTWAIT);
  if (count == 0) return {Transfer::closed};
  const Transfer result =
      count > 0 ? Transfer{Transfer::moved, static_cast<std::size_t>(count)} : Transfer{status_of_error()};
  if (result.status == Transfer::failed) return result;
  Readiness& input = watched_->input;
  input.ready = count > 0 && (result.bytes == into.size() || watched_->has_ended);
  if (input.ready && ++reads_without_waiting_ >= most_reads_without_waiting) EventLoop::current().put_off(input);
  if (!input.ready) reads_without_waiting_ = 0;
  return result;
}

Transfer Socket::send(const Pieces& pieces) {
  std::array<iovec, std::tuple_size_v<Pieces>> vectors{};
  msghdr message{};
  message.msg_iov = vectors.data();
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors.at(message.msg_iovlen++) = {const_cast<char*>(piece.data()), piece.size()};
  }
  const int socket = watched_->get();
  constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  const auto count = message.msg_iovlen == 1 ? ::send(socket, vectors[0].iov_base, vectors[0].iov_len, flags)
                                             : ::sendmsg(socket, &message, flags);
  watched_->output.ready = count == static_cast<ssize_t>(pieces[0].size() + pieces[1].size() + pieces[2].size());
  return count < 0 ? Transfer{status_of_error()} : Transfer{Transfer::moved, static_cast<std::size_t>(count)};
}

Signal::Wait Socket::writable() {
  if (watched_->output.ready) EventLoop::current().put_off(watched_->output);
  return watched_->output.wait();
}

void Socket::stop_receiving() {
  receiving_ = false;
  watched_->input.set();
}

void Socket::stop_sending() { ::shutdown(watched_->get(), SHUT_WR); }

void Socket::reset_on_close() {
  const linger abortive{1, 0};
  ::setsockopt(watched_->get(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
}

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

Task<FileDescriptor> Listener::accept() {
  for (;;) {
    FileDescriptor accepted(::accept4(watched_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (accepted) co_return std::move(accepted);
    if (errno == EAGAIN) {
      watched_.input.ready = false;
      co_await watched_.input.wait();
    } else if (errno != ECONNABORTED && errno != EINTR) {
      log::warn_rarely("cannot accept a connection", {{"error", std::generic_category().message(errno)}});
      co_await sleep_for(pause_when_out_of_descriptors);
    }
  }
}

}  // namespace backstop
