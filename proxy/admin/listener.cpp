#include "proxy/admin/status.hpp"
#include "proxy/downstream/client_connection.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_head = 16 * kib;
constexpr int most_connections = 256;
constexpr Duration longest_exchange = 90s;
constexpr Duration longest_wait_for_store = 300ms;
constexpr std::size_t most_calls_listed = 100;

struct PageFile {
  std::string_view name;
  std::string_view text;
};

constexpr auto page_files = std::to_array<PageFile>({
#include "page_files.inc"
});

Response page(int status, std::string body, std::string_view type = "text/plain; charset=utf-8") {
  Response response;
  response.status = status;
  response.headers.add("Content-Type", type);
  response.headers.add("Cache-Control", "no-store");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add("Content-Security-Policy",
                       "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:");
  response.body = std::move(body);
  return response;
}

Response page_file(std::string_view path, const Status& status) {
  const auto name = path == "/" ? "index.html" : after(path, '/');
  const auto* file = std::ranges::find(page_files, name, &PageFile::name);
  if (file == page_files.end()) {
    return page(404, "this is the admin listener: try /, /calls, /healthz, /readyz or /metrics. Calls go to " +
                         status.base_url + "\n");
  }
  const std::string type = name.ends_with(".js") ? "javascript" : std::string(after(name, '.'));
  return page(200, std::string(file->text), "text/" + type + "; charset=utf-8");
}

CallFilter filter_in(std::string_view query) {
  CallFilter filter;
  for (const auto pair : split(query, '&')) {
    const auto name = before(pair, '=');
    std::string value(after(pair, '='));
    std::ranges::replace(value, '+', ' ');
    value = percent_decode(value);
    if (name == "route") filter.route = value;
    if (name == "model") filter.model = value;
    if (name == "id") filter.id = trim(value);
    if (name == "trouble") filter.only_trouble = !lists_token("0,false", value);
    if (name == "waits_for" && value == "vendor") filter.waits_for = CallFilter::Party::vendor;
    if (name == "waits_for" && value == "backstop") filter.waits_for = CallFilter::Party::backstop;
    if (name == "waits_for" && value == "client") filter.waits_for = CallFilter::Party::client;
  }
  return filter;
}

Task<Response> report(std::string_view path, CallFilter filter, const Status& status) {
  auto refreshing = status.shared.store->refresh_usage();
  if (path != "/calls") co_await done_by(refreshing, now() + longest_wait_for_store);
  const CallsUnderWay under_way =
      co_await calls_under_way(status.workers, filter, path == "/calls" ? most_calls_listed : 0);
  if (path == "/metrics")
    co_return page(200, metrics_text(status, under_way), "text/plain; version=0.0.4; charset=utf-8");
  if (path == "/status") co_return page(200, status_json(status, under_way), "application/json");
  co_return page(200, calls_json(under_way, status.telemetry.recent_calls(filter, most_calls_listed)),
                 "application/json");
}

bool is_rebound(const Request& request, const Settings& settings) {
  const AccessPolicy& access = settings.access;
  const bool has_token = presents_token(access, request.headers.get("authorization")) ||
                         presents_token(access, request.headers.get("backstop-token"));
  return is_loopback(settings.admin->host) && !has_token && is_public_host(access, request.headers.get("host"));
}

Task<Response> answer(const Request& request, const Status& status) {
  const auto path = before(request.target, '?');
  if (is_rebound(request, *status.settings))
    return ready(page(403, "to reach this listener under a public name, list it in access.hosts\n"));
  if (request.method == "POST" && path == "/step-aside") {
    if (status.ready) return ready(page(409, "this proxy is not shutting down\n"));
    status.step_aside();
    return ready(page(200, "the ports are free for a replacement\n"));
  }
  if (request.method != "GET" && request.method != "HEAD")
    return ready(page(405, "only GET and HEAD are served here\n"));
  if (path == "/healthz") return ready(page(200, "ok\n"));
  if (path == "/readyz") return ready(status.ready ? page(200, "ready\n") : page(503, "shutting down\n"));
  if (path == "/metrics") return report(path, {}, status);
  if (is_foreign_host(status.settings->access, request.headers.get("host")))
    return ready(page(403, "to see the status page under this name, list it in access.hosts\n"));
  if (path == "/calls" || path == "/status") return report(path, filter_in(after(request.target, '?')), status);
  return ready(page_file(path, status));
}

Task<bool> exchange(ClientConnection& connection, const Status& status) {
  const auto request = co_await connection.read_head(longest_head);
  if (!request) co_return false;
  Response response = co_await answer(*request, status);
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
