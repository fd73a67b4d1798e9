#pragma once

#include "policies/retry/retry_state.hpp"
#include "policies/targets/carriage.hpp"
#include "proxy/async/loop.hpp"
#include "proxy/core/admission.hpp"
#include "proxy/core/caller.hpp"
#include "proxy/core/message.hpp"
#include "proxy/core/observer.hpp"
#include "proxy/core/request_facts.hpp"

namespace backstop {

/// What a call has been through, as far as later decisions turn on it.
struct History {
  int attempts = 0;
  int uncounted = 0;  // of those: refusals that only showed us how or where to ask
  int missed_connects = 0;
  TimePoint latest_start;
  std::optional<std::size_t> silent_target;  // of the latest attempt, unless that has had a result
  bool shows_content = false;                // the latest attempt, which under whole delivery is long before it ends
  bool may_have_acted = false;               // any attempt that has ended

  bool is_waiting = false;
  bool has_waited = false;
  bool has_waited_for_429 = false;
  Duration held{};  // by its gates
  bool is_rejoined = false;

  int counted() const { return attempts - uncounted; }
};

/// One request on its way through the pipeline. It lives on one thread, and may outlive its client.
/// Its trace is reported when the last holder lets go.
class Call : public std::enable_shared_from_this<Call>, public UnlinkingHook {
 public:
  /// Notes a wait for as long as it lives.
  class Waiting {
   public:
    Waiting(Call& call, WaitReason reason);
    Waiting(const Waiting&) = delete;
    ~Waiting();

   private:
    Call& call_;
    WaitRecord wait_;
    TimePoint began_ = now();
  };

  /// Those of this thread, the oldest first.
  static const UnlinkingList<Call>& under_way();

  Call(Request incoming, Admission admitted, Observer& observer);
  Call(const Call&) = delete;
  ~Call();

  const Route& route() const { return *admission.route; }
  const Policy& policy() const { return admission.rule->policy; }
  const Operation& operation() const { return admission.operation; }
  const CallTimeouts& timeouts() const { return admission.timeouts; }
  const Dialect& dialect() const { return admission.route ? *route().dialect : generic_dialect(); }
  const Target& target(std::size_t index) const { return route().targets[index]; }
  const Target& primary() const { return target(admission.rule->targets.front()); }
  Errand errand() { return {dialect(), operation(), request.method, request.path(), facts.model()}; }
  TimePoint deadline() const { return arrival + timeouts().total; }
  Duration elapsed() const { return now() - arrival; }

  int attempts_in_all_sends() const { return earlier.attempts + history.counted(); }
  /// The same for a call and its resends.
  std::uint64_t lineage() const { return earlier.call != 0 ? earlier.call : id_; }
  /// How long gates have held it and its earlier sends.
  Duration time_held() const { return earlier.held + history.held; }

  /// Until when it may be held, with that much patience in all.
  TimePoint latest_start(Duration patience) const;
  /// Whether what its attempts use must be known, to a bound or for a price.
  bool is_metered() const {
    return operation().is_billed() && !(admission.rule->bounds.empty() && route().prices.empty());
  }

  /// Notes that the latest attempt has shown content.
  void note_content();

  /// Takes the memory that any call needs, and gives whether there was room.
  bool take_memory();

  bool repeatable() { return facts.is_repeatable(); }

  /// It lasts until the next time that this is asked.
  const std::string& model_at(const Target& target);

  /// Changes to another rule of its route, before any layer has seen it.
  void readmit(Admission admitted);

  /// Whether a large body should go upstream as it comes. Taken in at once, it would start the read timeout of a client
  /// that no 102 can keep waiting, while the vendor is still taking it.
  bool may_pace_upload() const { return !facts.needs_body() && !caller.timer().restarts_on_102; }
  bool has_whole_body() const { return !request.body || request.body->is_complete(); }

  /// Frees the prompt, which a live stream no longer needs.
  void release_request();

  /// Sleeps, and notes why.
  Task<> wait(Duration length, WaitReason reason);

  void enter(Stage stage);
  void note_attempts_end(const AttemptRecord& attempt, const Outcome& outcome) {
    observer_.attempt_ended(*this, attempt, outcome);
  }

  Admission admission;
  const TimePoint arrival = now();
  Request request;  // its target is the part after /NAME
  RequestFacts facts{request, admission};
  Caller caller{{arrival, timeouts().sdk_patience(), admission.takes_102&& admission.client->restarts_timer_on_102}};
  EarlierSends earlier{admission.marks.count};  // by its counter, until the resends layer knows more
  Course course;                                // in a pool
  History history;
  Trace trace;                  // to be written, and read only by what reports it
  TimePoint last_heard;         // from the upstream, filler aside
  bool reads_upstream = false;  // so that a silence is the vendor's, and not that of a client that has stopped reading

 private:
  const std::uint64_t id_ = Loop::current().random_bits() >> 4U;  // of fifteen digits, which a string holds in place
  Observer& observer_;
  MemoryLease lease_;
  std::string mapped_model_;
};

}  // namespace backstop
