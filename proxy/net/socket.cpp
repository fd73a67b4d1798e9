#include "proxy/net/socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/tcp.h>

#include "proxy/core/descriptors.hpp"
#include "proxy/core/host.hpp"
#include "proxy/net/asio.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace {

constexpr int most_reads_without_waiting = 16;
constexpr Duration pause_when_out_of_descriptors = 50ms;

void set_tcp_option(TcpSocket& socket, int name, int value) {
  ::setsockopt(socket.native_handle(), IPPROTO_TCP, name, &value, sizeof value);
}

/// A connection that has been reset already may refuse these, and its first read will say so.
void tune(TcpSocket& socket) {
  error_code ignored;
  ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
  socket.non_blocking(true, ignored);
  socket.set_option(tcp::no_delay(true), ignored);
  // NATs drop a connection that is silent for a few minutes, which is how a long generation looks.
  socket.set_option(TcpSocket::keep_alive(true), ignored);
  set_tcp_option(socket, host::keep_alive_idle, 30);
  set_tcp_option(socket, TCP_KEEPINTVL, 15);
  set_tcp_option(socket, TCP_KEEPCNT, 4);
}

Transfer transfer_of(std::size_t bytes, const error_code& error) {
  if (!error) return {Transfer::moved, bytes};
  if (error == asio::error::would_block) return {Transfer::would_block};
  return {error == asio::error::eof ? Transfer::closed : Transfer::failed};
}

}  // namespace

struct Socket::State : Watched<TcpSocket> {};

Socket::Socket(FileDescriptor connected) : state_(std::make_shared<State>()) {
  state_->handle.assign(tcp::v4(), connected.get());  // the family matters only to calls that name an address
  connected.release();
  tune(state_->handle);
  assume_input();
}

Task<std::error_code> Socket::connect(Endpoint address) {
  error_code error;
  const tcp::endpoint peer(asio::ip::make_address(address.host, error), address.port);
  state_ = std::make_shared<State>();
  if (!error) state_->handle.open(peer.protocol(), error);
  if (error) co_return error;
  tune(state_->handle);
  const Promise<error_code> connected;
  state_->handle.async_connect(peer, [connected](error_code result) { connected.set(result); });
  co_return co_await connected.result();
}

bool Socket::may_have_input() const { return state_->input.is_ready; }
void Socket::assume_input() { state_->input.is_ready = true; }
Signal::Wait Socket::readable() { return state_->readable(); }

Transfer Socket::receive(std::span<char> into) {
  if (!receiving_) return {Transfer::closed};
  error_code error;
  const std::size_t count = state_->handle.receive(asio::buffer(into.data(), into.size()), 0, error);
  const Transfer result = transfer_of(count, error);
  if (result.status == Transfer::closed || result.status == Transfer::failed) return result;
  // A peer that always has more must not keep the loop from everyone else.
  const bool reads_on = count == into.size() && reads_without_waiting_ < most_reads_without_waiting;
  reads_without_waiting_ = reads_on ? reads_without_waiting_ + 1 : 0;
  state_->input.is_ready = reads_on;
  return result;
}

Transfer Socket::send(const Pieces& pieces) {
  const std::array buffers{asio::buffer(pieces[0]), asio::buffer(pieces[1]), asio::buffer(pieces[2])};
  const bool is_one_piece = pieces[1].empty() && pieces[2].empty();  // which takes a cheaper system call
  error_code error;
  const std::size_t count =
      is_one_piece ? state_->handle.send(buffers[0], 0, error) : state_->handle.send(buffers, 0, error);
  return transfer_of(count, error);
}

Signal::Wait Socket::writable() {
  state_->output.is_ready = false;
  return state_->writable();
}

void Socket::stop_receiving() {
  receiving_ = false;
  state_->input.set();
}

void Socket::stop_sending() {
  error_code already_closed;
  state_->handle.shutdown(TcpSocket::shutdown_send, already_closed);
}

void Socket::reset_on_close() {
  // Asio's destructor takes back a linger that was set through Asio.
  const linger abortive{1, 0};
  ::setsockopt(state_->handle.native_handle(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
}

std::vector<std::string> addresses_of(const std::string& host) {
  asio::io_context io;
  error_code error;
  std::vector<std::string> addresses;
  for (const auto& found : tcp::resolver(io).resolve(host, "", {}, error))
    addresses.push_back(found.endpoint().address().to_string());
  if (addresses.empty()) throw std::runtime_error(error.message());
  return addresses;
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

struct Listener::State : Watched<asio::basic_socket_acceptor<tcp, Executor>> {};

Listener::Listener(FileDescriptor listening) : state_(std::make_shared<State>()) {
  state_->handle.assign(tcp::v4(), listening.release());
  state_->handle.non_blocking(true);
  state_->handle.set_option(tcp::acceptor::enable_connection_aborted(true));  // or Asio would block for the next one
}

Task<FileDescriptor> Listener::accept(Takes takes) {
  for (;;) {
    co_await state_->readable();
    error_code error = asio::error::no_descriptors;
    if (takes == Takes::any_descriptor || has_spare_descriptor()) {
      auto accepted = state_->handle.accept(error);
      if (!error) co_return FileDescriptor(accepted.release());  // for whichever loop is to serve it
    }
    state_->input.is_ready = false;
    if (error == asio::error::would_block || error == asio::error::connection_aborted) continue;
    log::warn_rarely("cannot accept a connection", {{"error", error.message()}});
    ask_for_descriptors();
    co_await sleep_for(pause_when_out_of_descriptors);
  }
}

}  // namespace backstop
