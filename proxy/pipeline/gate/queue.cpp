// max_in_flight: queues the attempts beyond it, in order.
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

using TicketPtr = std::unique_ptr<InFlightLimit::Ticket>;

/// A stream is in flight until it ends.
class TicketedBody final : public Body {
 public:
  TicketedBody(std::unique_ptr<Body> inner, TicketPtr ticket) : ticket_(std::move(ticket)), inner_(std::move(inner)) {}

  Task<Progress> read(std::string& out) override {
    const Progress progress = co_await inner_->read(out);
    if (!progress.goes_on()) ticket_.reset();
    co_return progress;
  }

  Task<bool> write(std::string_view bytes) override { return inner_->write(bytes); }

 private:
  TicketPtr ticket_;
  std::unique_ptr<Body> inner_;
};

class Queue final : public Sender {
 public:
  Queue(SenderPtr next, std::shared_ptr<InFlightLimit> limit) : next_(std::move(next)), limit_(std::move(limit)) {}

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    auto ticket = std::make_unique<InFlightLimit::Ticket>(*limit_, *call.policy().max_in_flight);
    if (!ticket->admitted()) {
      const OnExit note([&call, start = now()] { call.note_wait(start, WaitReason::queue); });
      auto admission = ticket->admission();
      const bool admitted = co_await done_by(admission, call.deadline());
      if (!admitted) {
        co_return Failure{Cause::deadline, false, describe(Cause::deadline, call) + ", queued behind max_in_flight"};
      }
    }
    Outcome outcome = co_await next_->send(call, plan);
    if (auto* response = std::get_if<Response>(&outcome); response != nullptr && response->stream) {
      response->stream = std::make_unique<TicketedBody>(std::move(response->stream), std::move(ticket));
    }
    co_return std::move(outcome);
  }

 private:
  SenderPtr next_;
  std::shared_ptr<InFlightLimit> limit_;
};

}  // namespace

SenderPtr queue_layer(SenderPtr next, std::shared_ptr<InFlightLimit> limit) {
  return std::make_unique<Queue>(std::move(next), std::move(limit));
}

}  // namespace backstop
