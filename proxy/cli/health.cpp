#include <fmt/core.h>

#include "proxy/cli/commands.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/upstream/http_transport.hpp"

namespace backstop {
namespace {

constexpr Duration patience = 3s;

Endpoint admin_endpoint(const Options& options) {
  if (!options.admin.empty()) return parse_endpoint(options.admin);
  // A server goes on under its old policy while the file has errors, so they are no reason to fail here.
  const auto admin = load(options).settings.admin;
  if (!admin) throw std::runtime_error("not ready: the policy turns the admin listener off");
  return *admin;
}

/// Gives what is wrong, or nothing.
Task<std::string> probe(Endpoint admin) {
  const auto transport =
      http_transports(std::nullopt)({.tls = false, .endpoint = admin, .authority = to_string(admin)});
  Exchange exchange{{"GET", "/readyz"}, patience};
  const auto outcome = co_await within(now() + patience, transport->send(exchange));
  if (!outcome) co_return fmt::format("{} did not answer within {}", to_string(admin), format_duration(patience));
  if (const auto* failure = std::get_if<Failure>(&*outcome)) co_return failure->detail;
  const int status = std::get<Response>(*outcome).status;
  co_return status == 200 ? "" : fmt::format("{} answered {}", to_string(admin), status);
}

}  // namespace

int health_command(const Options& options) {
  EventLoop loop;
  const std::string fault = loop.run(probe(admin_endpoint(options)));
  if (!fault.empty()) throw std::runtime_error("not ready: " + fault);
  fmt::print("ready\n");
  return 0;
}

}  // namespace backstop
