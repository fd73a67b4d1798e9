#include "proxy/upstream/connector.hpp"

#include <fmt/format.h>

#include "proxy/core/descriptors.hpp"
#include "proxy/http/reader.hpp"
#include "text/base64.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_proxy_answer = 64 * kib;
constexpr std::size_t handshake_memory = 64 * kib;

}  // namespace

Connector::Connector(const Upstream& upstream, const std::optional<EgressProxy>& egress)
    : origin_(upstream.endpoint),
      egress_(egress && egress->carries(upstream) ? egress : std::nullopt),
      dialer_(egress_ ? egress_->endpoint : origin_) {
  if (upstream.tls)
    tls_.emplace(origin_.host, ClientPems{upstream.extra_roots, upstream.certificate_pem, upstream.key_pem});
}

Task<Dialed> Connector::connect(Alpn offer) {
  if (!has_spare_descriptor()) {
    ask_for_descriptors();
    co_return out_of_descriptors();
  }
  MemoryLease lease;
  if (tls_ && !lease.cover(handshake_memory, Need::essential))
    co_return Failure{.cause = Cause::out_of_memory,
                      .detail = "the proxy has no memory left for a connection (limits.memory)"};
  Dialed dialed = co_await dialer_.dial();
  const auto* stream = std::get_if<std::unique_ptr<Stream>>(&dialed);
  std::optional<Failure> failure;
  if (stream != nullptr && egress_) failure = co_await open_tunnel(**stream);
  if (stream != nullptr && tls_ && !failure) failure = co_await tls_->secure(**stream, offer);
  if (failure) co_return std::move(*failure);
  co_return std::move(dialed);
}

Task<std::optional<Failure>> Connector::open_tunnel(Stream& stream) {
  std::string head = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", to_string(origin_));
  if (!egress_->user_and_password.empty()) {
    head += fmt::format("Proxy-Authorization: Basic {}\r\n", to_base64(egress_->user_and_password));
  }
  co_await stream.write(head, "\r\n");

  MessageReader reader(stream);
  int status = 0;
  do {
    const auto answer = co_await reader.read_head(Parser::Expect::response, longest_proxy_answer);
    status = std::holds_alternative<Head>(answer) ? std::get<Head>(answer).status : 0;
  } while (status / 100 == 1);
  if (status / 100 == 2) co_return std::nullopt;

  // The same login and the same host would get the same answer, and that says nothing of the vendor.
  const bool lasts = status == 401 || status == 403 || status == 405 || status == 407;
  co_return Failure{.cause = lasts ? Cause::proxy_refused : Cause::connect,
                    .detail = fmt::format("the proxy {} in {} refused a tunnel to {}: {}{}",
                                          to_string(egress_->endpoint), egress_->variable, to_string(origin_),
                                          status == 0 ? "no HTTP response" : fmt::format("status {}", status),
                                          status == 407 ? "; put a user and a password that it takes in its URL" : "")};
}

}  // namespace backstop
