#include "policies/text/strings.hpp"
#include "proxy/admin/status.hpp"
#include "proxy/downstream/client_connection.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_head = 16 * kib;
constexpr int most_connections = 256;
constexpr Duration longest_exchange = 90s;

Response page(int status, std::string body, std::string_view type = "text/plain; charset=utf-8") {
  Response response;
  response.status = status;
  response.headers.add("Content-Type", type);
  response.headers.add("Cache-Control", "no-store");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:");
  response.body = std::move(body);
  return response;
}

Response answer(const Request& request, const Status& status) {
  const auto path = before(request.target, '?');
  if (request.method == "POST" && path == "/step-aside") {
    if (status.ready) return page(409, "this proxy is not shutting down\n");
    status.step_aside();
    return page(200, "the ports are free for a replacement\n");
  }
  if (request.method != "GET" && request.method != "HEAD") return page(405, "only GET and HEAD are served here\n");
  if (path == "/healthz") return page(200, "ok\n");
  if (path == "/readyz") return status.ready ? page(200, "ready\n") : page(503, "shutting down\n");
  if (path == "/metrics") return page(200, metrics_text(status), "text/plain; version=0.0.4; charset=utf-8");
  if (path != "/")
    return page(
        404, "this is the admin listener: try /, /healthz, /readyz or /metrics. Calls go to " + status.base_url + "\n");
  if (is_foreign_host(status.settings->access, request.headers.get("host"))) {
    return page(403, "to see the status page under this name, list it in access.hosts\n");
  }
  return page(200, status_page(status), "text/html; charset=utf-8");
}

Task<bool> exchange(ClientConnection& connection, const Status& status) {
  const auto request = co_await connection.read_head(longest_head);
  if (!request) co_return false;
  Response response = answer(*request, status);
  const auto sent = co_await connection.send(response);
  co_return sent&& connection.keeps_alive();
}

Task<> serve_connection(FileDescriptor socket, const Status& status, std::shared_ptr<int> count) {
  ++*count;
  const OnExit uncount([&] { --*count; });
  ClientConnection connection(std::move(socket));
  for (std::optional<bool> more = true; more == true;)
    more = co_await within(now() + longest_exchange, exchange(connection, status));
  co_await connection.close();
}

}  // namespace

Task<> serve_admin(FileDescriptor listening, const Status& status) {
  Listener listener(std::move(listening));
  const auto count = std::make_shared<int>();
  for (;;) {
    FileDescriptor socket = co_await listener.accept();
    if (*count < most_connections) Loop::current().spawn(serve_connection(std::move(socket), status, count));
  }
}

}  // namespace backstop
