#pragma once

#include "proxy/core/memory_lease.hpp"
#include "proxy/net/socket.hpp"
#include "proxy/net/tls.hpp"

namespace backstop {

struct HandshakeError {
  bool bad_certificate = false;
  std::string detail;
};

/// A connection, plain or TLS. It keeps no buffer while it is idle. One task may read while another writes.
class Stream {
 public:
  static constexpr std::size_t own_memory = 4 * kib;  // with the tasks that serve it

  explicit Stream(Socket socket) : socket_(std::move(socket)) {}
  Stream(const Stream&) = delete;

  /// From here on the bytes go through `tls`.
  Task<std::optional<HandshakeError>> handshake(TlsConnection tls);
  /// The peer's alert, if it refused our certificate or the lack of one. Under TLS 1.3 that comes after the handshake,
  /// though the peer has read nothing.
  const char* certificate_refusal() const { return certificate_refusal_; }

  bool is_tls() const { return tls_ != nullptr; }

  /// What the peer chose of those offered, such as "h2".
  std::string_view protocol() const;

  /// Reads what is there, without waiting. After `would_block`, await readable().
  Transfer read(std::span<char> into);

  /// The same, appending to a string.
  Transfer read(std::string& out, std::size_t at_most);

  Signal::Wait readable() { return socket_.readable(); }

  /// Writes all the pieces, and gives whether it could. A short write is never left half done by a cancellation.
  Task<bool> write(std::string_view first, std::string_view second = {}, std::string_view third = {});

  /// Called whenever a write that had to wait can go on.
  std::function<void()> on_drain;

  /// Tells the peer that nothing more is coming, without waiting for its answer.
  void finish_writing();

  Socket& socket() { return socket_; }

 private:
  struct Bio;

  Transfer read_tls(std::span<char> into);
  bool send_some(Pieces& pieces);
  bool encrypt_some(Pieces& pieces);
  bool send_or_keep(const Pieces& pieces);
  bool flush();
  void note_tls_error();

  Socket socket_;
  TlsConnection tls_{nullptr, nullptr};
  std::string unsent_;
  MemoryLease own_memory_{own_memory};
  MemoryLease unsent_memory_;
  std::size_t sent_without_waiting_ = 0;
  std::string* tls_output_ = &unsent_;
  const char* certificate_refusal_ = nullptr;
  bool has_read_ = false;
  bool has_freed_buffers_ = false;
  Transfer::Status last_receive_ = Transfer::moved;
};

}  // namespace backstop
