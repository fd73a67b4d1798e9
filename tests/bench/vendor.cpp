// The benchmark's vendor. Usage: bench_vendor PORT FOLDER [PEM_FILE [HANDSHAKE_MS]], with TLS if a file is given.
// A request's x-shape names a file of records in the folder: header lines, a whole answer, a stream's media type, its
// opening, its ending, and then the events to draw from.
//
//   x-events-per-second   Streams without end, but only while its x-group is the last that /activate/GROUP named.
//   x-short-stream        Streams a few events.
//   x-answer-after-ms     Waits first.
//
// On /download it sends a gigabyte.

#include <fmt/format.h>

#include <iostream>
#include <map>

#include "proxy/downstream/client_connection.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/settings/value.hpp"
#include "tests/bench/records.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

std::string folder;
std::string active_group;
Signal activation;

struct Shape {
  explicit Shape(std::vector<std::string> records)
      : headers(Headers::parse(records.at(0)).value()),
        whole(records.at(1)),
        media_type(records.at(2)),
        opening(records.at(3)),
        ending(records.at(4)),
        events(records.begin() + 5, records.end()) {}

  static const Shape& named(const std::string& name) {
    static std::map<std::string, Shape> known;
    if (!known.contains(name)) known.emplace(name, records_in(folder + "/" + name));
    return known.at(name);
  }

  std::string event() const {
    std::string text = events[Loop::current().random_bits() % events.size()];
    if (const auto at = text.find(time_mark); at != std::string::npos)
      fmt::format_to(&text[at], "@t{:016}", std::chrono::steady_clock::now().time_since_epoch().count());
    return text;
  }

  Headers headers;
  std::string whole;
  std::string media_type;
  std::string opening;
  std::string ending;
  std::vector<std::string> events;
};

class Events final : public Body {
 public:
  Events(const Shape& shape, Duration gap, std::string_view group) : shape_(shape), gap_(gap), group_(group) {}

  Task<Progress> read(std::string& out) override {
    if (std::exchange(has_begun_, true)) {
      co_await sleep_until(due_);
      while (group_ != active_group) {
        co_await activation.wait_unless(false);
        if (group_ == active_group) co_await sleep_until(due_ = any_time_in_a_gap());
      }
      due_ += gap_;
    } else {
      out += shape_.opening;
    }
    out += shape_.event();
    co_return Progress{};
  }

 private:
  TimePoint any_time_in_a_gap() const { return now() + scaled(gap_, Loop::current().draw()); }

  const Shape& shape_;
  Duration gap_;
  std::string group_;
  TimePoint due_ = any_time_in_a_gap();
  bool has_begun_ = false;
};

class ShortStream final : public Body {
 public:
  explicit ShortStream(const Shape& shape) : shape_(shape) {}

  Task<Progress> read(std::string& out) override {
    if (!std::exchange(has_begun_, true)) {
      out += shape_.opening + shape_.event();
      co_return Progress{};
    }
    co_await sleep_for(1ms);
    out += shape_.event() + shape_.ending;
    co_return Progress{Progress::end};
  }

 private:
  const Shape& shape_;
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
  if (request.target.starts_with("/activate/")) {
    active_group = after(after(request.target, '/'), '/');
    activation.notify();
  }
  Response response;
  if (request.target.ends_with("/download")) response.stream = std::make_unique<Download>();
  const auto name = request.headers.find("x-shape");
  if (!name) return response;

  const Shape& shape = Shape::named(std::string(*name));
  response.headers = shape.headers;
  if (const auto rate = parse_number<double>(request.headers.get("x-events-per-second"))) {
    response.stream = std::make_unique<Events>(shape, scaled(1s, 1 / *rate), request.headers.get("x-group"));
  } else if (request.headers.find("x-short-stream")) {
    response.stream = std::make_unique<ShortStream>(shape);
  } else {
    response.body = shape.whole;
  }
  response.headers.add("Content-Type", response.stream ? shape.media_type : "application/json");
  return response;
}

Task<> serve_connection(FileDescriptor socket, const std::optional<TlsContext>& tls, Duration handshake) {
  if (handshake > 0s) co_await sleep_for(handshake);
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
    if (const auto wait = parse_count(request->headers.get("x-answer-after-ms"), 1ms))
      co_await sleep_for(scaled(*wait, 0.5 + Loop::current().draw()));
    Response response = answer(*request);
    const auto ending = co_await connection.send(response);
    open = ending.has_value();
  }
}

Task<> serve(std::uint16_t port, std::string pem, Duration handshake) {
  SpoolFile::set_directory(folder);
  const auto tls = pem.empty() ? std::nullopt : std::optional{TlsContext::for_server(pem, pem)};
  ListeningSocket listening = listen_on({"127.0.0.1", port});
  std::cout << listening.endpoint.port << std::endl;
  Listener listener(std::move(listening.descriptor));
  for (;;) {
    FileDescriptor socket = co_await listener.accept();
    Loop::current().spawn(serve_connection(std::move(socket), tls, handshake));
  }
}

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace backstop;
  if (argc < 3) return 2;
  test::folder = argv[2];
  EventLoop().run(test::serve(parse_number<std::uint16_t>(argv[1]).value(),
                              argc > 3 ? read_from_disk(argv[3], mib) : "",
                              parse_count(argc > 4 ? argv[4] : "0", 1ms).value()));
}
