#pragma once

#include "proxy/async/background.hpp"
#include "proxy/core/message.hpp"
#include "proxy/net/stream.hpp"

namespace backstop {

using Dialed = std::variant<std::unique_ptr<Stream>, Failure>;

/// Connects to the first of some numeric addresses that answers. One that is slow gets a head start, not a veto.
Task<Dialed> connect_to_any(std::span<const std::string> addresses, std::uint16_t port);

/// Opens TCP connections to one host, with a cache of its addresses.
class Dialer {
 public:
  explicit Dialer(Endpoint endpoint);

  Task<Dialed> dial();

 private:
  using Addresses = BackgroundValue<std::vector<std::string>>;

  Endpoint endpoint_;
  std::shared_ptr<Addresses> addresses_;
};

Failure out_of_descriptors();

/// For a stream that has a certificate_refusal().
Failure certificate_refused(const Stream& stream, std::string_view host);

/// Secures connections to one host, and resumes its sessions. It must outlive them.
class TlsClient {
 public:
  TlsClient(std::string host, const ClientPems& pems);

  Task<std::optional<Failure>> secure(Stream& stream, Alpn offer = Alpn::nothing);

 private:
  std::string host_;
  std::shared_ptr<BackgroundValue<TlsContext>> context_;
  SavedSession session_;
};

}  // namespace backstop
