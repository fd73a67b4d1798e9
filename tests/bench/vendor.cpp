// The benchmark's TLS vendor. Usage: bench_vendor PORT PEM_FILE SPOOL_DIRECTORY.
// With x-events-per-second it streams without end, on /download it sends a gigabyte, and otherwise one completion.
#include <fmt/core.h>

#include "policies/text/strings.hpp"
#include "proxy/downstream/client_connection.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/settings/value.hpp"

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

/// Each event's text is the moment that it was sent.
class Events final : public Body {
 public:
  explicit Events(Duration gap) : gap_(gap), due_(now() - scaled(gap, Loop::current().draw())) {}

  Task<Progress> read(std::string& out) override {
    co_await sleep_until(due_);
    due_ += gap_;
    out += fmt::format(
        R"(data: {}"choices":[{{"index":0,"delta":{{"content":"@{}"}},"logprobs":null,"finish_reason":null}}]}})"
        "\n\n",
        chunk_start, std::chrono::steady_clock::now().time_since_epoch().count());
    co_return Progress{};
  }

 private:
  Duration gap_;
  TimePoint due_;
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
      R"("usage":{{"prompt_tokens":488,"completion_tokens":160,"total_tokens":648}}}})",
      chunk_start, std::string(700, 'w'));
  Response response;
  for (const auto& [name, value] : usual_headers) response.headers.add(name, value);
  if (const auto rate = parse_number<double>(request.headers.get("x-events-per-second"))) {
    response.headers.add("Content-Type", "text/event-stream");
    response.stream = std::make_unique<Events>(scaled(1s, 1 / *rate));
  } else if (request.target.ends_with("/download")) {
    response.stream = std::make_unique<Download>();
  } else {
    response.headers.add("Content-Type", "application/json");
    response.body = completion;
  }
  return response;
}

Task<> serve_connection(FileDescriptor socket, const TlsContext& tls) {
  ClientConnection connection(std::move(socket));
  for (bool open = co_await connection.secure(tls); open && connection.keeps_alive();) {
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
  const TlsContext tls = TlsContext::for_server(pem, pem);
  Listener listener(listen_on({"127.0.0.1", port}).descriptor);
  for (;;) {
    FileDescriptor socket = co_await listener.accept();
    Loop::current().spawn(serve_connection(std::move(socket), tls));
  }
}

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace backstop;
  if (argc != 4) return 2;
  EventLoop().run(test::serve(parse_number<std::uint16_t>(argv[1]).value(), read_from_disk(argv[2], mib), argv[3]));
}
