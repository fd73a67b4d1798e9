#include "proxy/cli/admin_request.hpp"

#include <fmt/format.h>

#include "proxy/net/event_loop.hpp"
#include "proxy/upstream/http_transport.hpp"

namespace backstop {
namespace {

constexpr Duration patience = 3s;

Task<std::string> exchange_with(Endpoint admin, Request request) {
  const auto transport =
      http_transports(std::nullopt)({.tls = false, .endpoint = admin, .authority = to_string(admin)});
  Exchange exchange{std::move(request), patience};
  const auto outcome = co_await within(now() + patience, transport->send(exchange));
  if (!outcome) co_return fmt::format("{} did not respond within {}", to_string(admin), format_duration(patience));
  if (const auto* failure = std::get_if<Failure>(&*outcome)) co_return failure->detail;
  const int status = std::get<Response>(*outcome).status;
  co_return status == 200 ? "" : fmt::format("{} responded with {}", to_string(admin), status);
}

}  // namespace

std::string ask_admin(const Endpoint& admin, std::string method, std::string path) {
  return EventLoop().run(exchange_with(admin, {std::move(method), std::move(path)}));
}

}  // namespace backstop
