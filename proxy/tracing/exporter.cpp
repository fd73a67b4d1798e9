#include "proxy/tracing/exporter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "policies/retry/wait_hint.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/telemetry/version.hpp"
#include "proxy/tracing/otlp.hpp"
#include "proxy/upstream/http_transport.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

constexpr std::size_t largest_batch = 256 * kib;
constexpr std::size_t most_batches = 16;
constexpr int most_tries = 4;
constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 5min;
constexpr std::size_t longest_answer = 16 * kib;
constexpr Duration longest_last_flush = 2s;

bool may_pass(int status) { return status == 429 || (status >= 502 && status <= 504); }

Duration pause_after(const Response* refusal, int tries) {
  Loop& loop = Loop::current();
  const auto hint =
      refusal == nullptr
          ? std::nullopt
          : header_hint({"", refusal->headers.get("retry-after"), refusal->headers.get("date")}, loop.wall_now());
  return std::min(longest_pause, hint.value_or(0s)) + scaled(first_pause * (1 << (tries - 1)), 0.5 + loop.draw());
}

}  // namespace

Exporter::Exporter(TracingSettings settings, std::optional<EgressProxy> egress)
    : settings_(std::move(settings)), thread_([this, egress = std::move(egress)] { return run(egress); }) {}

Exporter::~Exporter() {
  is_closing_ = true;
  thread_.post([this] { news_.notify(); });
  std::unique_lock lock(mutex_);
  settled_.wait_for(lock, longest_last_flush, [this] { return unsettled_ == 0; });
}

void Exporter::add(std::string_view spans, long count) {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty() || batches_.back().spans.size() + spans.size() > largest_batch) {
    if (batches_.size() == most_batches) {
      dropped += count;
      return;
    }
    batches_.emplace_back().spans.reserve(largest_batch);
    thread_.post([this] { news_.notify(); });
  }
  batches_.back().spans += spans;
  batches_.back().count += count;
  unsettled_ += count;
}

Task<> Exporter::run(std::optional<EgressProxy> egress) {
  const auto transport = http_transports(std::move(egress))(settings_.collector);
  for (;;) {
    co_await until_a_batch_is_due();
    std::unique_lock lock(mutex_);
    const long count = batches_.front().count;
    auto delivering = deliver(*transport, std::move(batches_.front()));
    batches_.pop_front();
    lock.unlock();
    try {
      co_await delivering;
    } catch (const std::exception& error) {
      drop(count, error.what());
    }
    lock.lock();
    unsettled_ -= count;
    settled_.notify_all();
  }
}

Task<> Exporter::until_a_batch_is_due() {
  const auto has = [this](std::size_t batches) {
    const std::scoped_lock lock(mutex_);
    return batches_.size() >= batches;
  };
  while (!has(1)) co_await news_.wait_unless(false);
  for (const TimePoint due = now() + settings_.delay; !has(2) && !is_closing_ && now() < due;) {
    auto news = news_.next();
    co_await done_by(news, due);
  }
}

Task<> Exporter::deliver(Transport& transport, Batch batch) {
  const auto body = Payload::of(export_request(settings_.resource, batch.spans));
  for (int tries = 1;; ++tries) {
    co_await until_pause_is_over();
    const auto outcome = co_await within(now() + settings_.timeout, post(transport, body));
    if (!outcome) co_return drop(batch.count, "no response in time");
    const auto* response = std::get_if<Response>(&*outcome);
    if (response != nullptr && response->status / 100 == 2) {
      const long rejected = std::clamp<long>(rejected_spans_in(response->body), 0, batch.count);
      exported += batch.count - rejected;
      if (rejected > 0) drop(rejected, "it rejected a part of a batch");
      co_return;
    }

    const bool is_passing = response == nullptr || may_pass(response->status);
    // It holds the next batch too, should this one be given up.
    if (is_passing) pause_end_ = now() + pause_after(response, tries);
    if (tries == most_tries || is_closing_ || !is_passing)
      co_return drop(batch.count, response == nullptr ? std::get<Failure>(*outcome).detail
                                                      : fmt::format("status {}", response->status));
  }
}

Task<> Exporter::until_pause_is_over() {
  while (now() < pause_end_ && !is_closing_) {
    auto news = news_.next();
    co_await done_by(news, pause_end_);
  }
}

void Exporter::drop(long count, std::string_view why) {
  dropped += count;
  log::warn_rarely("dropping spans that the collector did not take",
                   {{"collector", settings_.collector.shown_url()}, {"error", why}});
}

Task<Outcome> Exporter::post(Transport& transport, std::shared_ptr<const Payload> body) {
  Exchange exchange{{"POST", settings_.ending, {}, std::move(body)}, settings_.timeout};
  Headers& headers = exchange.request.headers;
  headers.add("Content-Type", "application/x-protobuf");
  headers.add("User-Agent", fmt::format("backstop/{}", version()));
  for (const HeaderSetting& header : settings_.collector.request_headers) headers.set(header.name, header.value);
  Outcome outcome = co_await transport.send(exchange);
  auto* response = std::get_if<Response>(&outcome);
  // Read to its end, the connection can be used again.
  for (Progress progress;
       response != nullptr && response->stream && progress.goes_on() && response->body.size() < longest_answer;)
    progress = co_await response->stream->read(response->body);
  co_return std::move(outcome);
}

}  // namespace backstop
