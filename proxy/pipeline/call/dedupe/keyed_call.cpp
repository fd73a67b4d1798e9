#include "proxy/pipeline/call/dedupe/keyed_call.hpp"

#include <tuple>

#include "proxy/pipeline/call/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/call/dedupe/followed_body.hpp"
#include "proxy/pipeline/call/dedupe/key_hash.hpp"
#include "proxy/pipeline/call/dedupe/stored_answer.hpp"

namespace backstop {
namespace {

constexpr Duration shortest_poll = 10ms;
constexpr Duration longest_poll = 100ms;

/// How long we go on trying to tell a store that is down how a call ended.
constexpr Duration store_patience = 60s;
constexpr Duration shortest_store_retry = 250ms;
constexpr Duration longest_store_retry = 4s;

/// What the store is told when a call has ended. With no state, the key is freed.
struct KeyResult {
  std::optional<KeyState> state;
  SharedBytes bytes = Spool::of({});
};

class Runner {
 public:
  Runner(KeyedCall keyed, Handler& next, SharedState& shared)
      : keyed_(std::move(keyed)),
        dialect_(keyed_.call->dialect()),
        next_(next),
        flights_(shared.flights),
        store_(*shared.store) {}
  Runner(const Runner&) = delete;

  ~Runner() {
    if (sending_ && !call().history.may_have_acted) std::ignore = store_.release(keyed_.claim);  // cancelled in a wait
    store_.forget(keyed_.claim);
    if (keyed_.flight) end_unfinished(closed_flight(), dialect_, key_id(key_));
  }

  Task<> run() {
    for (Duration pause = shortest_poll;; pause = std::min(2 * pause, longest_poll)) {
      Lookup lookup = co_await look_up();
      if (lookup.result == Lookup::claimed) co_return co_await own();
      if (lookup.result == Lookup::unavailable) co_return co_await do_without_store(std::move(lookup));
      const bool answered = co_await answer_from(std::move(lookup.record));
      if (answered) co_return;
      if (now() >= call().deadline()) co_return refuse(still_running(call()));
      co_await call().wait(std::min(pause, call().deadline() - now()), WaitReason::duplicate);
    }
  }

 private:
  Call& call() const { return *keyed_.call; }
  Flight& flight() const { return *keyed_.flight; }

  /// Claims the key, unless it has a record under any of its names. A call that may be sent again makes way for another
  /// context's record, and so only a side effect is ever given one.
  Task<Lookup> look_up() {
    Claim& claim = keyed_.claim;
    const bool may_send_again = claim.rights.repeatable || claim.rights.upstream_honors_keys;
    for (const EarlierKey& earlier : keyed_.earlier_keys) {
      use_key(earlier.hash, earlier.context, earlier.is_doubtful);
      Lookup lookup = co_await store_.read(key_, 0);
      const KeyRecord& record = lookup.record;
      const bool stands = lookup.result == Lookup::found && format_of(record) <= earlier.newest_format &&
                          !supersedes(claim, record) && !(may_send_again && is_of_another_context(record)) &&
                          !(is_doubtful_ && record.fingerprint != claim.fingerprint);
      if (stands || lookup.result == Lookup::unavailable) co_return std::move(lookup);
    }

    use_key(claim.key, claim.context);
    Lookup lookup = co_await store_.claim(claim);
    if (lookup.result == Lookup::found && may_send_again && is_of_another_context(lookup.record)) {
      claim.key = key_within_context(claim);
      use_key(claim.key, claim.context);
      lookup = co_await store_.claim(claim);
    }
    co_return std::move(lookup);
  }

  bool is_of_another_context(const KeyRecord& record) const { return is_doubtful_ || is_anothers(record, context_); }

  void use_key(const std::string& key, const std::string& context, bool is_doubtful = false) {
    is_doubtful_ = is_doubtful;
    key_ = key;
    context_ = context;
    call().trace.key_id = key_id(key);
  }

  /// Gives false while another process runs the call and has nothing to show yet.
  Task<bool> answer_from(KeyRecord record) {
    const bool running = record.state == KeyState::running;
    auto decoded = decode_head(*record.bytes);
    if (record.fingerprint != keyed_.claim.fingerprint) {
      refuse(key_mismatch(dialect_));
    } else if (is_of_another_context(record)) {
      refuse(key_conflict(dialect_));
    } else if (record.state == KeyState::abandoned) {
      refuse(outcome_unknown(dialect_, key_id(key_)));
    } else if (decoded) {
      co_await replay(std::move(record), std::move(*decoded));
    } else if (!running) {
      refuse(not_replayable(dialect_));
    }
    co_return flight().is_finished();
  }

  Task<> replay(KeyRecord record, DecodedHead decoded) {
    const bool running = record.state == KeyState::running;
    Response response(std::move(decoded.head));
    response.replayed = true;
    call().trace.sharing = running ? Sharing::joined : Sharing::replayed;
    if (!running) co_return closed_flight().finish_with(response, std::move(record.bytes), decoded.size);
    response.stream = std::make_unique<FollowedBody>(store_, key_, call().deadline(), record, decoded.size);
    co_await deliver(std::move(response));
  }

  void refuse(const Response& refusal) { closed_flight().finish_with(refusal, Spool::of(refusal.body)); }

  Task<> deliver(Response response) {
    const Progress ending = co_await flight().relay(response);
    closed_flight().finish(response, ending);
  }

  /// Takes the flight out of the table, so that a client that retries at once cannot join the answer that it just had.
  Flight& closed_flight() {
    flights_.remove(keyed_.flight_id, flight());
    return flight();
  }

  Task<> do_without_store(Lookup lookup) {
    call().trace.store_warning =
        "the idempotency store is unavailable, so duplicates of this call are not caught: " + lookup.error;
    // Left there, such a claim would look like a crash mid-call.
    Task<> releasing;
    if (lookup.may_have_claimed) (releasing = insist(KeyResult{})).start();
    Response response = store_unavailable(dialect_);
    if (keyed_.claim.rights.repeatable) response = co_await next_.handle(call());
    co_await deliver(std::move(response));
    keyed_.call.reset();
    keyed_.flight.reset();
    if (releasing) co_await releasing;
  }

  Task<> own() {
    sending_ = true;
    Response response = co_await next_.handle(call());
    sending_ = false;
    const std::string head = encode_head(response);
    const Flight::OnPiece show = [this](std::uint64_t offset, std::string_view bytes) {
      store_.append(keyed_.claim, offset, bytes);
    };
    const Progress ending = co_await flight().relay(response, head, show);
    response.stream.reset();

    KeyResult result = result_of(response, ending);
    const bool recorded = co_await record(result);
    if (recorded || !result.state) closed_flight();
    if (!recorded) call().trace.store_warning = "the idempotency store could not record how this call ended";
    flight().finish(response, ending);  // while the store lacks it, duplicates find it in the table
    keyed_.call.reset();
    if (!recorded) co_await insist(std::move(result));
  }

  KeyResult result_of(const Response& response, Progress ending) const {
    // These two redirects ask for the same request again, which will carry the same key.
    if (response.status == 307 || response.status == 308) return {};
    const bool succeeded = ending.flow == Progress::end && !response.gave_up;
    if (!succeeded && !remembers_failure(!response.gave_up || response.gave_up->may_have_acted, keyed_.claim.rights))
      return {};
    if (auto log = flight().complete_log(); log && ending.flow != Progress::cut)
      return {KeyState::answered, std::move(log)};
    if (succeeded) return {KeyState::too_large};
    const Response failure = earlier_stream_failed(dialect_);
    return {KeyState::answered, Spool::of(encode_head(failure) + failure.body)};
  }

  Task<bool> record(const KeyResult& result) {
    return result.state ? store_.finish(keyed_.claim, *result.state, result.bytes) : store_.release(keyed_.claim);
  }

  Task<> insist(KeyResult result) {
    // A claim that is left too long fails its client's next try. An answer can wait, since its claim is renewed.
    const Duration longest_pause = result.state ? longest_store_retry : shortest_store_retry;
    const TimePoint limit = now() + store_patience;
    for (Duration pause = shortest_store_retry; now() < limit; pause = std::min(2 * pause, longest_pause)) {
      const bool recorded = co_await record(result);
      if (recorded) break;
      co_await sleep_for(pause);
    }
  }

  KeyedCall keyed_;
  const Dialect& dialect_;
  Handler& next_;
  KeyedFlights& flights_;
  Store& store_;
  std::string key_;      // that the latest lookup was for
  std::string context_;  // that a record under it must have
  bool is_doubtful_ = false;
  bool sending_ = false;
};

}  // namespace

Task<> run_keyed_call(KeyedCall keyed, Handler& next, SharedState& shared) {
  Runner runner(std::move(keyed), next, shared);
  co_await runner.run();
}

}  // namespace backstop
