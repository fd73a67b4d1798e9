#include "proxy/auth/issuer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "proxy/net/event_loop.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/upstream/http_transport.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr Duration time_for_issuer = 10s;
constexpr Duration time_to_connect = 5s;
constexpr Duration pause_between_tries = 150ms;
constexpr int most_tries = 3;
constexpr std::size_t largest_issued_answer = 256 * kib;
constexpr Duration lifetime_if_unsaid = 10min;

Task<Outcome> exchange_whole(Transport& transport, Request request) {
  Exchange exchange{std::move(request), time_to_connect};
  Outcome outcome = co_await transport.send(exchange);
  auto* response = std::get_if<Response>(&outcome);
  for (Progress progress; response != nullptr && response->stream && progress.goes_on();) {
    progress = co_await response->stream->read(response->body);
    if (progress.flow == Progress::cut || response->body.size() > largest_issued_answer)
      co_return Failure{Cause::dropped, true, "its response was cut, or far too long"};
  }
  if (response != nullptr) response->stream.reset();
  co_return std::move(outcome);
}

/// An issuer's words may quote what it was sent, so only a plain name is taken.
std::string error_name_in(std::string_view answer) {
  const auto name = answer.starts_with('<') ? xml_element(answer, "Code") : JsonView(answer)["error"].text();
  const bool is_plain =
      !name.empty() && name.size() <= 40 && std::ranges::all_of(name, [](char c) { return is_letter(c) || c == '_'; });
  return is_plain ? fmt::format(" ({})", name) : "";
}

Task<std::string> ask_until_answered(Upstream server, Request request, std::string_view issuer,
                                     std::optional<EgressProxy> egress) {
  const auto transport = http_transports(std::move(egress))(server);
  const TimePoint limit = now() + time_for_issuer;
  for (int tries = 1;; ++tries) {
    auto outcome = co_await within(limit, exchange_whole(*transport, request));
    if (!outcome)
      throw std::runtime_error(fmt::format("{} did not respond within {}", issuer, format_duration(time_for_issuer)));
    auto* response = std::get_if<Response>(&*outcome);
    if (response != nullptr && response->status == 200) co_return std::move(response->body);
    const bool may_pass = response == nullptr || response->status == 429 || response->status >= 500;
    if (!may_pass || tries == most_tries) {
      throw std::runtime_error(response == nullptr ? fmt::format("{}: {}", issuer, std::get<Failure>(*outcome).detail)
                                                   : fmt::format("{} responded with {}{}", issuer, response->status,
                                                                 error_name_in(response->body)));
    }
    co_await sleep_for(tries * pause_between_tries);
  }
}

}  // namespace

std::string ask_issuer(const IssuerRequest& request, const Surroundings& surroundings) {
  const std::string& url = request.url;
  const std::size_t path_start = std::min(url.size(), url.find_first_of("/?", url.find("://") + 3));
  Upstream server;
  try {
    parse_upstream_url(url.substr(0, path_start), server);
  } catch (const std::invalid_argument&) {
    throw std::runtime_error(fmt::format("the address of {} is not an http:// or https:// URL", request.issuer));
  }
  if (!server.tls && !request.may_be_plain && !is_loopback(server.endpoint.host))
    throw std::runtime_error(
        fmt::format("{} is at {} with no TLS, so nothing was sent there", request.issuer, server.authority));

  Request outbound{std::string(request.form.empty() ? request.method : "POST"),
                   printable(url.substr(path_start), 4 * kib)};
  for (const auto& [name, value] : request.headers) {
    if (printable(value, value.size()) != value)
      throw std::runtime_error(fmt::format("the token for {} is not one line of text", request.issuer));
    if (!value.empty()) outbound.headers.add(name, value);
  }
  if (outbound.method != "GET") outbound.body = Payload::of(as_form(request.form));
  if (!request.form.empty()) outbound.headers.add("Content-Type", "application/x-www-form-urlencoded");
  return EventLoop().run(
      ask_until_answered(std::move(server), std::move(outbound), request.issuer, surroundings.egress));
}

std::string as_form(const NamedValues& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, percent_encode(value));
  }
  return form;
}

Credential bearer_in(std::string_view answer, WallTime now) {
  const JsonView granted(answer);
  Credential credential{granted["access_token"].decoded()};
  const auto lifetime = parse_count(granted["expires_in"].label(), 1s);
  const auto end = parse_number<std::uint32_t>(granted["expires_on"].label());
  credential.expires =
      !lifetime && end ? WallTime{std::chrono::seconds{*end}} : now + lifetime.value_or(lifetime_if_unsaid);
  return credential;
}

std::string_view xml_element(std::string_view document, std::string_view name) {
  const auto at = document.find(fmt::format("<{}>", name));
  return at == std::string_view::npos ? std::string_view{} : trim(before(after(document.substr(at), '>'), '<'));
}

}  // namespace backstop
