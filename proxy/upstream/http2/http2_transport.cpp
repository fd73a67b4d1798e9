#include "proxy/upstream/http2/http2_transport.hpp"

#include <fmt/format.h>

#include "proxy/http/writer.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

/// A server that winds a connection down refuses the requests that cross its GOAWAY. That is no failure of the call's,
/// which fails only after this many refusals by connections that served no other. The last goes over HTTP/1.1 if it
/// can.
constexpr int most_refusals = 3;

Cause cause_of(Http2Stream::End end) {
  using enum Http2Stream::End;
  return end == malformed ? Cause::bad_response : end == out_of_memory ? Cause::out_of_memory : Cause::dropped;
}

/// Dropping it resets only its own stream.
class Http2Body final : public Body {
 public:
  Http2Body(std::shared_ptr<Http2Pool> pool, std::shared_ptr<Http2Connection> connection)
      : pool_(std::move(pool)), connection_(std::move(connection)) {}
  Http2Body(const Http2Body&) = delete;
  ~Http2Body() override {
    connection_->close(stream);
    if (stream.blames_http2) pool_->avoid_http2();
  }

  Task<Progress> read(std::string& out) override {
    while (stream.unread.empty() && !has_ended()) co_await stream.news.wait_unless(false);
    connection_->take(stream, out);
    if (!has_ended()) co_return Progress{};
    co_return stream.end == Http2Stream::End::whole ? Progress{Progress::end}
                                                    : Progress{Progress::cut, cause_of(stream.end)};
  }

  bool has_ended() const { return stream.end != Http2Stream::End::not_yet; }

  Http2Stream stream;

 private:
  std::shared_ptr<Http2Pool> pool_;  // a connection needs its pool's TLS session
  std::shared_ptr<Http2Connection> connection_;
};

Response response_of(std::unique_ptr<Http2Body> body, bool answers_head_request) {
  Http2Stream& stream = body->stream;
  stream.on_sign_of_life = nullptr;
  Response response;
  response.status = stream.status;
  response.headers = std::move(stream.headers);
  response.headers.remove_hop_by_hop();
  if (answers_head_request || stream.status == 304) return response;
  const auto length = parse_number<std::uint64_t>(response.headers.get("content-length"));
  response.headers.remove("content-length");
  if (stream.status == 204 || (stream.end == Http2Stream::End::whole && stream.unread.empty())) return response;
  response.stream = std::move(body);
  response.stream_length = length;
  return response;
}

class Http2Transport final : public Transport {
 public:
  Http2Transport(const Upstream& upstream, std::shared_ptr<Http2Pool> pool, std::shared_ptr<Transport> http1)
      : authority_(upstream.authority),
        base_path_(upstream.base_path),
        pool_(std::move(pool)),
        http1_(std::move(http1)) {}

  Task<Outcome> send(Exchange& exchange) override {
    const Request& request = exchange.request;
    std::string path;
    append_path(path, base_path_, request.target);
    for (int refusals = 0, fruitless = 0; fruitless < most_refusals; ++refusals) {
      auto found = co_await pool_->connection_for(exchange, refusals >= most_refusals - 1);
      auto* failure = std::get_if<Failure>(&found);
      if (failure != nullptr && !is_our_trouble(failure->cause)) co_return std::move(*failure);
      const auto connection = failure == nullptr ? std::get<0>(found) : nullptr;
      if (!connection) co_return co_await http1_->send(exchange);  // which also waits for descriptors and memory

      auto body = std::make_unique<Http2Body>(pool_, connection);
      Http2Stream& stream = body->stream;
      stream.on_sign_of_life = exchange.on_sign_of_life;
      exchange.sent = true;
      connection->open(stream, request, authority_, path);
      while (!stream.has_head && !body->has_ended()) co_await stream.news.wait_unless(false);
      if (stream.has_head) co_return response_of(std::move(body), request.method == "HEAD");
      if (stream.end != Http2Stream::End::refused) co_return no_head(*connection, stream);
      exchange.sent = false;
      if (!stream.came_too_late) ++fruitless;
    }
    co_return Failure{.cause = Cause::connect, .detail = fmt::format("{} refuses new HTTP/2 streams", authority_)};
  }

 private:
  Failure no_head(const Http2Connection& connection, const Http2Stream& stream) const {
    if (connection.is_over()) return {Cause::dropped, true, connection.failure().detail};
    return {cause_of(stream.end), true,
            fmt::format("the HTTP/2 stream to {} was reset before its response: {}", authority_, stream.reset_code)};
  }

  std::string authority_;
  std::string base_path_;
  std::shared_ptr<Http2Pool> pool_;
  std::shared_ptr<Transport> http1_;
};

}  // namespace

std::shared_ptr<Transport> http2_transport(const Upstream& upstream, std::shared_ptr<Http2Pool> pool,
                                           std::shared_ptr<Transport> http1) {
  return std::make_shared<Http2Transport>(upstream, std::move(pool), std::move(http1));
}

}  // namespace backstop
