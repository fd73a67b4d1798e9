#include "proxy/net/dialer.hpp"

#include <fmt/format.h>

#include "proxy/core/named_table.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr Duration address_lifetime = 30s;
constexpr Duration head_start = 250ms;

bool connected(const Dialed& dialed) { return !std::holds_alternative<Failure>(dialed); }

Task<Dialed> connect_to(Endpoint address) {
  Socket socket;
  const std::error_code error = co_await socket.connect(address);
  const bool is_ours = error == std::errc::too_many_files_open || error == std::errc::too_many_files_open_in_system;
  if (is_ours) co_return out_of_descriptors();
  if (error) co_return Failure{.cause = Cause::connect, .detail = error.message()};
  co_return std::make_unique<Stream>(std::move(socket));
}

/// Contexts are large, so upstreams and workers with the same certificates share one.
auto shared_context(const ClientPems& pems) {
  static NamedTable<BackgroundValue<TlsContext>, ClientPems> contexts;
  const auto load = [pems] { return TlsContext::for_client(pems); };
  return contexts.get(pems, load, longest_duration);
}

}  // namespace

Task<Dialed> connect_to_any(std::span<const std::string> addresses, std::uint16_t port) {
  auto first = connect_to({addresses.front(), port});
  if (addresses.size() == 1) co_return co_await first;

  auto others = connect_to_any(addresses.subspan(1), port);
  co_await done_by(first, now() + head_start);
  co_await either(first, others);
  auto& slower = first.done() ? others : first;
  Dialed result = (first.done() ? first : others).result();
  if (connected(result)) co_return std::move(result);
  co_return co_await slower;
}

Dialer::Dialer(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      addresses_(
          std::make_shared<Addresses>([host = endpoint_.host] { return addresses_of(host); }, address_lifetime)) {}

Task<Dialed> Dialer::dial() {
  Addresses::Latest addresses{std::vector{endpoint_.host}};
  if (!is_ip_address(endpoint_.host)) addresses = co_await addresses_->get();

  Dialed dialed = Failure{.cause = Cause::dns, .detail = addresses.error};
  if (addresses.value) dialed = co_await connect_to_any(*addresses.value, endpoint_.port);
  if (auto* failure = std::get_if<Failure>(&dialed)) {
    if (failure->cause != Cause::out_of_descriptors) addresses_->expire();
    failure->detail = fmt::format("cannot {} {}: {}", failure->cause == Cause::dns ? "resolve" : "connect to",
                                  to_string(endpoint_), failure->detail);
  }
  co_return std::move(dialed);
}

Failure out_of_descriptors() {
  return {.cause = Cause::out_of_descriptors, .detail = "this proxy is out of file descriptors: raise ulimit -n"};
}

Failure certificate_refused(const Stream& stream, std::string_view host) {
  return {.cause = Cause::certificate,
          .detail = fmt::format("{} wants a client certificate that it trusts ({}): name one in cert_file and key_file",
                                host, stream.certificate_refusal())};
}

TlsClient::TlsClient(std::string host, const ClientPems& pems)
    : host_(std::move(host)), context_(shared_context(pems)) {}

Task<std::optional<Failure>> TlsClient::secure(Stream& stream, Alpn offer) {
  const auto context = co_await context_->get();
  if (!context.value) co_return Failure{.cause = Cause::handshake, .detail = context.error};
  const auto error = co_await stream.handshake(context.value->connect(host_, session_, offer));
  if (!error) co_return std::nullopt;
  session_.reset();
  if (stream.certificate_refusal() != nullptr) co_return certificate_refused(stream, host_);
  if (!error->bad_certificate) {
    co_return Failure{.cause = Cause::handshake,
                      .detail = fmt::format("the TLS handshake with {} failed: {}{}", host_, error->detail,
                                            contains(error->detail, "handshake failure")
                                                ? "; if it wants a client certificate, set cert_file and key_file"
                                                : "")};
  }
  co_return Failure{.cause = Cause::certificate,
                    .detail = fmt::format("the certificate of {} is not trusted: {}; a private CA goes in ca_file or "
                                          "SSL_CERT_FILE",
                                          host_, error->detail)};
}

}  // namespace backstop
