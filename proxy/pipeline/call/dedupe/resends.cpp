// Makes a client's resend part of the call that it repeats: one allowance of attempts, and no side effect again.

#include "proxy/pipeline/call/dedupe/call_identity.hpp"
#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/call/dedupe/stored_answer.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/response/answer_end.hpp"

namespace backstop {
namespace {

using FailedCalls = EarlierCalls<FailedCall>;

constexpr KnownBy known_by = KnownBy::id_or_bytes;
constexpr std::size_t largest_kept_failure = 16 * kib;

bool is_retried_by_clients(int status) { return status == 408 || status == 409 || status >= 429; }

/// Whether a client would send the call again after this answer.
bool invites_resend(const Response& response) {
  if (response.verdict.kind == Verdict::Kind::lasting) return false;
  return response.verdict.kind != Verdict::Kind::unlisted || is_retried_by_clients(response.status);
}

/// A keyed call's doubts are the store's to remember.
bool is_side_effect(Call& call) { return !call.admission.key && !call.repeatable(); }

std::string encoded(const Response& failure, const Dialect& dialect) {
  if (!failure.stream && failure.body.size() <= largest_kept_failure) return encode_head(failure) + failure.body;
  return encoded(earlier_send_in_doubt(dialect), dialect);
}

FailedCall note_on(const Call& call) {
  return {{call.attempts_in_all_sends(), std::nullopt, call.earlier.learnt_timeout, call.time_held(), call.lineage(),
           call.earlier.left_while_held, call.earlier.missed_connects + call.history.missed_connects},
          call.admission.marks.count};
}

/// Makes a side effect's resends get this failure, and not run.
void mark_in_doubt(FailedCall& note, const Call& call, const Response& failure) {
  note.in_doubt = encoded(failure, call.dialect());
  note.context = context_of(call);
  if (is_retried_by_clients(failure.status)) note.unmarked_resends_left = call.admission.marks.unmarked_resends;
}

FailedCall note_on_abandoned(Call& call) {
  FailedCall note = note_on(call);
  const bool hides = hides_timeout(call.timeouts());
  const bool timed_out = has_timed_out(call.timeouts(), note.sends.learnt_timeout, call.elapsed());
  // Its runtime may have a shorter timer than its SDK declares, as Bun has. Only a resend will show that.
  if ((hides || !timed_out) && !note.sends.learnt_timeout) note.sends.learnt_timeout = call.elapsed();
  note.sends.left_while_held |= hides && call.history.has_waited;
  if (hides || timed_out) note.sends.hung_target = call.history.silent_target;
  if (call.history.may_have_acted && is_side_effect(call))
    mark_in_doubt(note, call, earlier_send_in_doubt(call.dialect()));
  return note;
}

class Resends final : public Handler {
 public:
  Resends(HandlerPtr next, FailedCalls& failed_calls) : next_(std::move(next)), failed_calls_(failed_calls) {}

  Task<Response> handle(Call& call) override {
    if (call.request.wants_websocket) return next_->handle(call);
    const bool may_be_resend = !failed_calls_.empty() && failed_calls_.has_outline(outline_of(call, known_by));
    return may_be_resend ? recall_and_run(call) : run(call);
  }

 private:
  Task<Response> recall_and_run(Call& call) {
    const std::string outline = outline_of(call, known_by);
    std::string name = outline;
    name += co_await identity_of(call, known_by);
    co_await failed_calls_.until_identified(outline);

    const std::string context = context_of(call);
    if (auto failure = failure_in_doubt(call, name, context)) co_return std::move(*failure);

    // Another context's doubt stays, for its own resend to find.
    const auto may_take = [&](const FailedCall& note) { return note.in_doubt.empty() || note.context == context; };
    if (const auto taken = failed_calls_.take(name, may_take)) {
      const int known_attempts = call.earlier.attempts;
      call.earlier = taken->sends;
      call.earlier.attempts = std::max(call.earlier.attempts, known_attempts);
      call.trace.is_resend = true;
      // Direct, such a client would sleep between its tries, outside its timer. So no wait may outlast that again.
      if (call.earlier.left_while_held && call.admission.marks.count > taken->count)
        call.caller.assume_timeout(*call.earlier.learnt_timeout);
    } else {
      // It may be that call's resend under a refreshed token, so it gets no new allowance.
      failed_calls_.change(name, std::not_fn(may_take), [&](const FailedCall& other, TimePoint& /*until*/) {
        call.earlier.attempts = std::max(call.earlier.attempts, other.sends.attempts);
      });
    }
    co_return co_await run(call);
  }

  /// The answer for the resend of a side effect in doubt, if this is one.
  std::optional<Response> failure_in_doubt(Call& call, const std::string& name, const std::string& context) {
    const auto forbids = [&](const FailedCall& note) {
      const ResendMarks& marks = call.admission.marks;
      const bool is_unmarked_resend = marks.unmarked_resends > 0 && note.unmarked_resends_left > 0;
      return !note.in_doubt.empty() && (marks.is_marked_resend_of(note.count) || is_unmarked_resend);
    };
    const auto is_own = [&](const FailedCall& note) { return forbids(note) && note.context == context; };
    std::optional<Response> failure;
    const auto answer = [&](FailedCall& note, TimePoint& until) {
      failure = note.context == context ? decode_answer(note.in_doubt) : key_conflict(call.dialect());
      --note.unmarked_resends_left;
      until = now() + *call.policy().retry.resends;
    };
    if (failed_calls_.change(name, is_own, answer)) {
      call.trace.sharing = Sharing::replayed;
    } else {
      failed_calls_.change(name, forbids, answer);
    }
    return failure;
  }

  Task<Response> run(Call& call) {
    auto running = next_->handle(call);
    const OnExit remember_if_abandoned([&] {
      if (running.done()) return;
      running = {};  // so that its last attempt is on record
      const bool has_history = call.attempts_in_all_sends() > 0 || call.history.has_waited;
      if (call.caller.has_left() && has_history) remember(call, note_on_abandoned(call));
    });
    auto box = co_await running.boxed();
    Response& response = *box;

    if (response.gave_up) {
      FailedCall note = note_on(call);
      if (response.gave_up->may_have_acted && is_side_effect(call)) mark_in_doubt(note, call, response);
      if (invites_resend(response) || !note.in_doubt.empty()) remember(call, std::move(note));
    } else if (call.caller.has_left() && is_side_effect(call)) {
      remember(call, note_on_abandoned(call));  // it was kept for a rejoin, which may come too late
    } else if (response.stream && is_worth_watching(call, response)) {
      co_await watch(call, response);
    }
    co_return std::move(box);
  }

  /// A stream may still break, when its prompt is gone. One that cost a single attempt is what a resend gets anyway,
  /// so most are spared the hash.
  static bool is_worth_watching(Call& call, const Response& response) {
    if (!call.has_whole_body()) return false;
    return call.attempts_in_all_sends() > 1 || (!response.inspected && is_side_effect(call));
  }

  Task<> watch(Call& call, Response& response) {
    FailedCall note = note_on(call);
    if (is_side_effect(call)) mark_in_doubt(note, call, earlier_send_in_doubt(call.dialect()));
    std::string name = outline_of(call, known_by);
    name += co_await identity_of(call, known_by);
    when_answer_ends(response, [this, name, note, time = *call.policy().retry.resends](const Progress& ending) {
      if (!ending.is_whole()) remember(name, note, now() + time);
    });
  }

  void remember(const Call& call, FailedCall note) {
    if (!call.has_whole_body()) return;  // half an upload has no fingerprint, and no effect
    const auto ticket = remember(outline_of(call, known_by), std::move(note), now() + *call.policy().retry.resends);
    Loop::current().spawn(failed_calls_.identify(ticket, identity_of(call, known_by)));
  }

  FailedCalls::Ticket remember(const std::string& name, FailedCall note, TimePoint until) {
    const std::size_t bytes = note.in_doubt.size();
    return failed_calls_.add(name, std::move(note), until, bytes);
  }

  HandlerPtr next_;
  FailedCalls& failed_calls_;
};

}  // namespace

HandlerPtr resends_layer(HandlerPtr next, FailedCalls& failed_calls) {
  return std::make_unique<Resends>(std::move(next), failed_calls);
}

}  // namespace backstop
