#include "proxy/upstream/http2/http2_pool.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace backstop {

namespace {

/// Flow control lets an upload advance by one window for each round trip, and a large one delays its neighbours.
std::uint64_t largest_shared_upload(std::uint64_t window) { return std::min<std::uint64_t>(2 * window, 1 * mib); }

constexpr Duration time_until_http2_is_offered_again = 5min;

}  // namespace

Task<Http2Pool::Found> Http2Pool::connection_for(const Exchange& exchange, bool prefers_http1) {
  const Request& request = exchange.request;
  if (request.wants_websocket || now() < http1_only_until_) co_return nullptr;
  const std::uint64_t upload = request.body_size();
  if (prefers_http1 || now() < avoided_until_ || upload > largest_shared_upload(window_expected_)) {
    std::optional<Failure> failure;
    if (!speaks_http1_) failure = co_await learn_if_it_speaks_http1(exchange.connect_timeout);
    if (failure) co_return std::move(*failure);
    if (speaks_http1_ == true) co_return nullptr;
  }
  // After a timeout, only a connection that has just shown life is above suspicion.
  const TimePoint heard_since = exchange.needs_new_connection ? now() - 100ms : TimePoint::min();
  ++waiting_;
  bytes_waiting_ += upload;
  const OnExit leave([&] {
    --waiting_;
    bytes_waiting_ -= upload;
  });
  for (const std::uint64_t failures_before = failures_; now() >= http1_only_until_;) {
    if (auto connection = with_room(exchange, heard_since)) co_return std::move(connection);
    if (failures_ != failures_before) co_return last_failure_;
    std::erase_if(dials_, [](const Task<>& each) { return each.done(); });
    if (needs_another_dial() && dials_.emplace_back(dial(exchange.connect_timeout)).start()) continue;
    co_await dialed_.wait_unless(false);
  }
  co_return nullptr;
}

void Http2Pool::avoid_http2() { avoided_until_ = now() + time_until_http2_is_offered_again; }

bool Http2Pool::needs_another_dial() const {
  const std::size_t dials = dials_.size();
  return dials * streams_expected_ < waiting_ || (dials < waiting_ && dials * backlog_expected_ < bytes_waiting_);
}

std::shared_ptr<Http2Connection> Http2Pool::with_room(const Exchange& exchange, TimePoint heard_since) {
  std::erase_if(connections_, [](const auto& each) { return each->is_over(); });
  const std::uint64_t upload = exchange.request.body_size();
  for (const auto& each : connections_) {
    Http2Connection& connection = *each;
    if (exchange.costly_to_lose && connection.has_room(upload)) connection.probe();
    if (connection.has_room(upload) && connection.last_heard() >= heard_since) return each;
  }
  return nullptr;
}

/// It belongs to the pool, so it goes on though the call that began it leaves.
Task<> Http2Pool::dial(Duration timeout) {
  if (auto failure = co_await add_connection(timeout)) {
    ++failures_;
    last_failure_ = std::move(*failure);
    last_failure_.sent = false;
  }
  dialed_.notify();
}

Task<std::optional<Failure>> Http2Pool::add_connection(Duration timeout) {
  Dialed dialed = co_await http1_->connect(timeout, Alpn::http2_or_http1);
  if (auto* failure = std::get_if<Failure>(&dialed)) co_return std::move(*failure);
  auto stream = std::get<0>(std::move(dialed));
  if (stream->protocol() != "h2") {
    http1_only_until_ = now() + time_until_http2_is_offered_again;
    http1_->put_back(std::make_unique<Connection>(std::move(stream)));
    co_return std::nullopt;
  }
  const auto connection = std::make_shared<Http2Connection>(std::move(stream), host_);
  auto getting_ready = connection->until_ready();
  const bool in_time = co_await done_by(getting_ready, now() + timeout);
  if (connection->is_over()) co_return connection->failure();
  if (!in_time || !connection->has_room()) {
    avoid_http2();
    co_return Failure{.cause = Cause::handshake,
                      .detail = fmt::format("{} chose HTTP/2, but takes no request on it", host_)};
  }
  streams_expected_ = connection->most_streams();
  backlog_expected_ = connection->longest_backlog();
  window_expected_ = connection->upload_window();
  connections_.insert(connections_.begin(), connection);
  co_return std::nullopt;
}

Task<std::optional<Failure>> Http2Pool::learn_if_it_speaks_http1(Duration timeout) {
  Dialed dialed = co_await http1_->connect(timeout, Alpn::http1);
  auto* failure = std::get_if<Failure>(&dialed);
  if (failure != nullptr && failure->cause != Cause::handshake) co_return std::move(*failure);
  // Any other failure of a handshake may pass, and settles nothing.
  if (failure != nullptr && !contains(failure->detail, "no application protocol")) co_return std::nullopt;
  speaks_http1_ = failure == nullptr && !std::get<0>(dialed)->protocol().empty();
  if (speaks_http1_ == true) http1_->put_back(std::make_unique<Connection>(std::get<0>(std::move(dialed))));
  co_return std::nullopt;
}

}  // namespace backstop
