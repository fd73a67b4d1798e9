// The benchmark's vendor. Usage: bench_vendor PORT SPOOL_DIRECTORY [PEM_FILE], with TLS if that is given.
// With x-events-per-second it streams without end, but only while its x-group is the last that /activate/GROUP named.
// With x-short-stream it streams a few events, on /download it sends a gigabyte, and otherwise one completion.
#include <fmt/format.h>

#include <iostream>

#include "proxy/downstream/client_connection.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/settings/value.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

constexpr std::string_view chunk_start =
    R"({"id":"chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG","object":"chat.completion.chunk","created":1741570283,)"
    R"("model":"gpt-4o-2024-08-06","service_tier":"default","system_fingerprint":"fp_fc9f1d7035",)";

constexpr std::array<Headers::Field, 16> usual_headers{{
    {"Date", "Mon, 10 Mar 2025 01:31:23 GMT"},
    {"access-control-expose-headers", "X-Request-ID"},
    {"openai-organization", "example-org"},
    {"openai-processing-ms", "412"},
    {"openai-version", "2020-10-01"},
    {"x-ratelimit-limit-requests", "10000"},
    {"x-ratelimit-limit-tokens", "30000000"},
    {"x-ratelimit-remaining-requests", "9999"},
    {"x-ratelimit-remaining-tokens", "29999512"},
    {"x-ratelimit-reset-requests", "6ms"},
    {"x-ratelimit-reset-tokens", "0s"},
    {"x-request-id", "req_5f3c1a9d7e2b4c6a8d0f1e3b5a7c9d2e"},
    {"strict-transport-security", "max-age=31536000; includeSubDomains; preload"},
    {"cf-cache-status", "DYNAMIC"},
    {"X-Content-Type-Options", "nosniff"},
    {"CF-RAY", "91df3b7a2c8e4f60-AMS"},
}};

constexpr std::string_view usage = R"("usage":{"prompt_tokens":488,"completion_tokens":160,"total_tokens":648})";

std::string active_group;
Signal activation;

/// Its text is the moment that it was sent.
std::string event(std::string_view finish_reason = "null") {
  return fmt::format(
      R"(data: {}"choices":[{{"index":0,"delta":{{"content":"@{}"}},"logprobs":null,"finish_reason":{}}}],"usage":null}})"
      "\n\n",
      chunk_start, std::chrono::steady_clock::now().time_since_epoch().count(), finish_reason);
}

class Events final : public Body {
 public:
  Events(Duration gap, std::string_view group) : gap_(gap), group_(group) {}

  Task<Progress> read(std::string& out) override {
    if (std::exchange(has_begun_, true)) {
      co_await sleep_until(due_);
      while (group_ != active_group) {
        co_await activation.wait_unless(false);
        if (group_ == active_group) co_await sleep_until(due_ = any_time_in_a_gap());
      }
      due_ += gap_;
    }
    out += event();
    co_return Progress{};
  }

 private:
  TimePoint any_time_in_a_gap() const { return now() + scaled(gap_, Loop::current().draw()); }

  Duration gap_;
  std::string group_;
  TimePoint due_ = any_time_in_a_gap();
  bool has_begun_ = false;
};

class ShortStream final : public Body {
 public:
  Task<Progress> read(std::string& out) override {
    if (!std::exchange(has_begun_, true)) {
      out += event();
      co_return Progress{};
    }
    co_await sleep_for(1ms);
    out += event(R"("stop")") + fmt::format("data: {}\"choices\":[],{}}}\n\ndata: [DONE]\n\n", chunk_start, usage);
    co_return Progress{Progress::end};
  }

 private:
  bool has_begun_ = false;
};

class Download final : public Body {
 public:
  Task<Progress> read(std::string& out) override {
    out.append(256 * kib, 'x');
    sent_ += 256 * kib;
    co_return Progress{sent_ < gib ? Progress::more : Progress::end};
  }

 private:
  std::uint64_t sent_ = 0;
};

Response answer(const Request& request) {
  static const std::string completion = fmt::format(
      R"({}"choices":[{{"index":0,"message":{{"role":"assistant","content":"{}"}},"finish_reason":"stop"}}],)"
      "{}}}",
      chunk_start, std::string(700, 'w'), usage);
  if (request.target.starts_with("/activate/")) {
    active_group = after(after(request.target, '/'), '/');
    activation.notify();
  }
  Response response;
  for (const auto& [name, value] : usual_headers) response.headers.add(name, value);
  if (const auto rate = parse_number<double>(request.headers.get("x-events-per-second"))) {
    response.headers.add("Content-Type", "text/event-stream");
    response.stream = std::make_unique<Events>(scaled(1s, 1 / *rate), request.headers.get("x-group"));
  } else if (request.headers.find("x-short-stream")) {
    response.headers.add("Content-Type", "text/event-stream");
    response.stream = std::make_unique<ShortStream>();
  } else if (request.target.ends_with("/download")) {
    response.stream = std::make_unique<Download>();
  } else {
    response.headers.add("Content-Type", "application/json");
    response.body = completion;
  }
  return response;
}

Task<> serve_connection(FileDescriptor socket, const std::optional<TlsContext>& tls) {
  ClientConnection connection(std::move(socket));
  bool open = true;
  if (tls) open = co_await connection.secure(*tls);
  while (open && connection.keeps_alive()) {
    auto request = co_await connection.read_head(64 * kib);
    if (!request) co_return;

    const BodyTerms terms{gib, never};
    const auto problem = co_await connection.read_body(*request, terms);
    if (problem) co_return;
    request->body.reset();
    Response response = answer(*request);
    const auto ending = co_await connection.send(response);
    open = ending.has_value();
  }
}

Task<> serve(std::uint16_t port, std::string pem, std::string spool) {
  SpoolFile::set_directory(std::move(spool));
  const auto tls = pem.empty() ? std::nullopt : std::optional{TlsContext::for_server(pem, pem)};
  ListeningSocket listening = listen_on({"127.0.0.1", port});
  std::cout << listening.endpoint.port << std::endl;
  Listener listener(std::move(listening.descriptor));
  for (;;) {
    FileDescriptor socket = co_await listener.accept();
    Loop::current().spawn(serve_connection(std::move(socket), tls));
  }
}

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace backstop;
  if (argc < 3) return 2;
  EventLoop().run(
      test::serve(parse_number<std::uint16_t>(argv[1]).value(), argc > 3 ? read_from_disk(argv[3], mib) : "", argv[2]));
}
