#include "proxy/upstream/http1_transport.hpp"

#include <fmt/format.h>

#include "proxy/http/writer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr Duration longest_wait_for_room = 30s;
constexpr Duration room_poll = 20ms;

Task<bool> send_request(Stream& stream, std::string head, std::shared_ptr<const Payload> body) {
  // Taken out of the parameters, which live as long as the finished task does.
  const std::string head_bytes = std::move(head);
  const auto payload = std::move(body);
  std::string buffer;
  MemoryLease lease;
  std::uint64_t offset = 0;
  bool written = true;
  do {
    if (payload && !payload->has(offset + 1)) co_await payload->until_it_has(offset + 1);
    const auto piece = payload ? payload->read(offset, buffer) : std::string_view{};
    lease.hold(buffer.capacity());
    const auto lead = offset == 0 ? head_bytes : std::string_view{};
    written = co_await stream.write(lead, piece);
    offset += piece.size();
  } while (written && payload && offset < payload->size());
  co_return written;
}

/// Holds a connection from the request's first byte to the answer's last, and then returns it if it is clean.
class UpstreamBody final : public Body {
 public:
  UpstreamBody(std::shared_ptr<Pool> pool, std::unique_ptr<Connection> connection)
      : pool_(std::move(pool)), connection_(std::move(connection)) {}

  /// The request goes on being sent while we read, since a server may answer before it has all of it.
  void start_sending(std::string head, std::shared_ptr<const Payload> body) {
    sending_ = send_request(*connection_->stream, std::move(head), std::move(body));
    sending_.start();
  }

  MessageReader& reader() { return connection_->reader; }
  void allow_reuse(Duration longest_idle) {
    reusable_ = true;
    connection_->longest_idle = longest_idle;
  }

  Task<Progress> read(std::string& out) override {
    std::optional<Progress> progress = last_;
    while (last_.goes_on() && !(progress = reader().take_body(out))) {
      if (!std::exchange(has_waited_, true)) reader().free_spare_buffer();  // which the head has made large
      co_await connection_->stream->readable();
    }
    last_ = *progress;
    if (last_.flow == Progress::end) release();
    co_return last_;
  }

  Task<bool> write(std::string_view bytes) override {
    return connection_ ? connection_->stream->write(bytes) : ready(false);
  }

  void release() {
    if (std::exchange(reusable_, false) && sending_.done() && sending_.result())
      pool_->put_back(std::move(connection_));
  }

 private:
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Connection> connection_;
  Task<bool> sending_;
  Progress last_;
  bool reusable_ = false;
  bool has_waited_ = false;
};

/// It stops short of the server's time, which began before we had its answer and ends before our request is there.
Duration longest_idle_under(std::string_view keep_alive) {
  for (const auto parameter : split(keep_alive, ',')) {
    const auto timeout =
        iequals(trim(before(parameter, '=')), "timeout") ? parse_count(trim(after(parameter, '=')), 1s) : std::nullopt;
    if (timeout) return std::min(longest_pooled, *timeout - std::min<Duration>(*timeout / 2, 2s));
  }
  return longest_pooled;
}

Response response_from(Head head, std::unique_ptr<UpstreamBody> body, bool answers_head_request) {
  Response response;
  response.status = head.status;
  response.reason = std::move(head.reason);
  response.headers = std::move(head.headers);
  const Duration longest_idle = longest_idle_under(response.headers.get("keep-alive"));
  response.headers.remove_hop_by_hop();

  const bool describes_absent_body = answers_head_request || head.status == 304;
  if (describes_absent_body && head.content_length) {
    response.headers.add("Content-Length", std::to_string(*head.content_length));
  }
  if (describes_absent_body || head.status == 204) body->reader().skip_body();
  if (head.status == 101) {
    body->reader().read_until_close();
  } else if (head.keep_alive && (head.chunked || head.content_length || body->reader().body_is_done())) {
    body->allow_reuse(longest_idle);
  }

  if (body->reader().body_is_done()) {
    body->release();
  } else {
    response.stream = std::move(body);
    response.stream_length = head.content_length;
    response.ends_with_connection = !head.chunked && !head.content_length;
  }
  return response;
}

class Http1Transport final : public Transport {
 public:
  Http1Transport(const Upstream& upstream, std::shared_ptr<Pool> pool)
      : authority_(upstream.authority), base_path_(upstream.base_path), pool_(std::move(pool)) {}

  Task<Outcome> send(Exchange& exchange) override {
    std::unique_ptr<Connection> connection;
    bool was_pooled = false;
    for (const TimePoint patience_ends = now() + longest_wait_for_room;;) {
      if (!exchange.needs_new_connection) connection = pool_->take_idle(exchange.costly_to_lose);
      was_pooled = connection != nullptr;
      if (was_pooled) break;

      Dialed dialed = co_await pool_->connect(exchange.connect_timeout);
      auto* failure = std::get_if<Failure>(&dialed);
      if (failure == nullptr) {
        connection = std::make_unique<Connection>(std::get<0>(std::move(dialed)));
        break;
      }
      if (!is_our_trouble(failure->cause) || now() >= patience_ends) co_return std::move(*failure);
      exchange.needs_new_connection = false;  // another call's will have to do
      co_await sleep_for(room_poll);
    }

    const Request& request = exchange.request;
    Stream& stream = *connection->stream;
    auto body = std::make_unique<UpstreamBody>(pool_, std::move(connection));
    stream.on_drain = exchange.on_sign_of_life;
    exchange.sent = true;
    body->start_sending(request_head(request, authority_, base_path_), request.body);
    for (;;) {
      auto read = co_await body->reader().read_head(Parser::Expect::response, longest_response_head);
      auto* head = std::get_if<Head>(&read);
      if (head != nullptr && head->status < 200 && exchange.on_sign_of_life) exchange.on_sign_of_life();
      if (head == nullptr && was_pooled) pool_->close_idle();  // whatever forgot this one has forgotten those too
      if (head == nullptr && stream.certificate_refusal() != nullptr) {
        exchange.sent = false;
        co_return certificate_refused(stream, authority_);
      }
      if (head == nullptr) co_return no_answer(std::get<ReadError>(read));
      if (head->status < 100 || (head->status == 101 && !request.wants_websocket))
        co_return no_answer(ReadError::malformed);
      if (head->status == 101 || head->status >= 200) {
        stream.on_drain = nullptr;
        co_return response_from(std::move(*head), std::move(body), request.method == "HEAD");
      }
    }
  }

 private:
  Failure no_answer(ReadError error) const {
    if (error == ReadError::closed) {
      return {Cause::dropped, true, fmt::format("{} closed the connection before it responded", authority_)};
    }
    return {Cause::bad_response, true, fmt::format("{} sent something that is not a valid HTTP response", authority_)};
  }

  std::string authority_;
  std::string base_path_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace

std::shared_ptr<Transport> http1_transport(const Upstream& upstream, std::shared_ptr<Pool> pool) {
  return std::make_shared<Http1Transport>(upstream, std::move(pool));
}

}  // namespace backstop
