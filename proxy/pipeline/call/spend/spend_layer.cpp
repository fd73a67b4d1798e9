// Holds each call to its bounds, and has it charged.

#include <fmt/format.h>

#include "proxy/pipeline/attempt/gate/gate_visit.hpp"
#include "proxy/pipeline/attempt/pick.hpp"
#include "proxy/pipeline/call/spend/bill.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/response/answer_end.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

using Tab = SpendTable::Tab;

Response out_of_bounds(Call& call, std::string why) {
  call.trace.error = why;
  Response response = refusal(call.dialect(), {402, name_of(GaveUp::spend_limit), std::move(why)}, GaveUp::spend_limit);
  response.verdict.kind = Verdict::Kind::lasting;
  return response;
}

Response no_room_in_bounds(Call& call) {
  call.trace.error = "the calls under way may use up what is left to spend, and this one could wait no longer for them";
  Response response =
      error_response(call.dialect(), {429, name_of(GaveUp::spend_limit), call.trace.error}, GaveUp::spend_limit);
  response.gave_up->retry_after = 1s;
  return response;
}

bool would_escape_bounds(const Call& upgrade) {
  const auto has_limit = [](const SpendBound& bound) { return bound.limits.has_limit(); };
  return std::ranges::any_of(upgrade.admission.rule->bounds, has_limit) &&
         operation_of(upgrade.dialect(), upgrade.request.path()).is_billed();
}

/// Of the targets that a call could go to, were it not for their prices.
struct Quotes {
  std::vector<const Price*> prices;
  std::optional<std::string> unpriced_model;  // the first
};

Quotes quotes_for(Call& call) {
  Quotes quotes;
  for (const std::size_t index : call.admission.rule->targets) {
    const Target& target = call.target(index);
    const bool may_take_it = target.role == Target::Role::primary ||
                             (why_unfit(target, call).empty() && (target.is_member() || may_change_account(call)));
    if (!may_take_it) continue;
    if (const Price* price = price_of(call.route().prices, call.model_at(target))) {
      quotes.prices.push_back(price);
    } else if (!quotes.unpriced_model) {
      quotes.unpriced_model = call.model_at(target);
    }
  }
  return quotes;
}

/// Gives the answer for a call that may not go.
Task<std::optional<Response>> wait_for_room(Call& call, Bill& bill) {
  const Quotes quotes = call.admission.rule->bounds_cost() ? quotes_for(call) : Quotes();
  if (quotes.prices.empty() && quotes.unpriced_model == "")
    co_return out_of_bounds(call, "this call shows no model, so its cost cannot be bounded: add a price for \"*\"");
  if (quotes.prices.empty() && quotes.unpriced_model) {
    co_return out_of_bounds(call,
                            fmt::format("the model '{}' has no price, so its cost cannot be bounded: add it to prices",
                                        *quotes.unpriced_model));
  }

  const TimePoint latest = call.latest_start(patience_of(call.policy()));
  for (WaitNote note(call);;) {
    Tab::Ruling ruling = bill.tab().ask(bill.demand(), quotes.prices);
    if (std::holds_alternative<Tab::Go>(ruling)) co_return std::nullopt;
    if (auto* why = std::get_if<std::string>(&ruling)) co_return out_of_bounds(call, std::move(*why));

    const Tab::Wait wait = std::get<Tab::Wait>(ruling);
    if (!wait.is_for_store && now() >= latest) co_return no_room_in_bounds(call);
    if (!wait.is_for_store) note.wait_for(WaitReason::spend_limit);
    const TimePoint until = wait.is_for_store ? wait.until : std::min(wait.until, latest);
    auto news = bill.tab().news();
    co_await done_by(news, until);
  }
}

class SpendLayer final : public Handler {
 public:
  SpendLayer(HandlerPtr next, SharedState& shared) : next_(std::move(next)), shared_(shared) {}

  Task<Response> handle(Call& call) override {
    if (call.request.wants_websocket && would_escape_bounds(call)) {
      // With this status, clients that can, such as Codex, go on over HTTP.
      return ready(refusal(call.dialect(),
                           {426, name_of(GaveUp::spend_limit), "what a WebSocket spends cannot be bounded: use HTTP"},
                           GaveUp::spend_limit));
    }
    return call.is_metered() ? run(call) : next_->handle(call);
  }

 private:
  Task<Response> run(Call& call) {
    auto bill = std::make_unique<Bill>(call, shared_.spending, *shared_.store);
    std::optional<Response> refused = co_await wait_for_room(call, *bill);
    if (refused) co_return std::move(*refused);

    auto box = co_await next_->handle(call).boxed();
    // Before the client has the answer's end, so that its next call meets the new counts.
    when_answer_ends(*box, [bill = std::move(bill)](const Progress& ending) {
      if (ending.is_whole()) bill->note_whole_stream();
    });
    co_return std::move(box);
  }

  HandlerPtr next_;
  SharedState& shared_;
};

}  // namespace

HandlerPtr spend_layer(HandlerPtr next, SharedState& shared) {
  return std::make_unique<SpendLayer>(std::move(next), shared);
}

}  // namespace backstop
