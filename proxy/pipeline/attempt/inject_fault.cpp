#include "proxy/pipeline/attempt/inject_fault.hpp"

namespace backstop {

namespace {

/// Where the policy sets no timeout for it, a hang would last ten minutes, which nobody would sit through.
constexpr Duration hang_without_timeout = 1min;
constexpr std::size_t shortest_frame = 64;

Response made_up_error(const Dialect& dialect, int status, std::string_view code) {
  Response response;
  response.status = status;

  if (status == 429) response.headers.add("Retry-After", "1");
  response.set_error(dialect.error_body({status, code, "Backstop: this failure was injected (faults)"}));
  return response;
}

/// Gives a line, or a part of a binary frame, at a time, so that it can break off just after the first content.
class DoomedBody final : public Body {
 public:
  DoomedBody(std::unique_ptr<Body> inner, const Call& call) : inner_(std::move(inner)), call_(call) {}

  Task<Progress> read(std::string& out) override {
    if (unread_.empty() && rest_.goes_on() && !call_.history.shows_content) rest_ = co_await inner_->read(unread_);
    if (unread_.empty() || call_.history.shows_content) co_return Progress{Progress::cut, Cause::dropped};
    const std::size_t length = std::min({unread_.find('\n'), unread_.size() - 1, shortest_frame}) + 1;
    out.append(unread_, 0, length);
    unread_.erase(0, length);
    co_return Progress{};
  }

 private:
  std::unique_ptr<Body> inner_;
  const Call& call_;
  std::string unread_;
  Progress rest_;
};

}  // namespace

std::optional<InjectedFault> draw_fault(const FaultsPolicy& policy) {
  if (!policy.injects() || Loop::current().draw() >= policy.rate) return std::nullopt;
  return policy.kinds[Loop::current().random_bits() % policy.kinds.size()];
}

Task<Outcome> send_with_fault(InjectedFault fault, Call& call, Transport& transport, Exchange& exchange) {
  const Dialect& dialect = call.dialect();
  if (fault == InjectedFault::rate_limit) co_return made_up_error(dialect, 429, "rate_limit_exceeded");
  if (fault == InjectedFault::overload) co_return made_up_error(dialect, dialect.overload_status(), "overloaded");
  if (fault == InjectedFault::error) co_return made_up_error(dialect, 500, "server_error");
  if (fault == InjectedFault::hang) {
    const TimePoint end = call.policy().timeouts.attempt ? never : now() + hang_without_timeout;
    co_await sleep_until(end);
    co_return Failure{Cause::attempt_timeout, false, "the upstream did not respond, as an injected fault (faults)"};
  }
  if (!call.repeatable() || !call.facts.asks_for_stream())
    co_return Failure{Cause::dropped, false, "the connection was lost, as an injected fault (faults)"};
  Outcome outcome = co_await transport.send(exchange);
  if (auto* response = std::get_if<Response>(&outcome);
      response != nullptr && response->status == 200 && response->stream)
    response->stream = std::make_unique<DoomedBody>(std::move(response->stream), call);
  co_return std::move(outcome);
}

void note_that_nothing_was_sent(Verdict& verdict) {
  verdict.may_have_acted = false;
  if (verdict.kind == Verdict::Kind::in_doubt) verdict.kind = Verdict::Kind::refused;
}

}  // namespace backstop
