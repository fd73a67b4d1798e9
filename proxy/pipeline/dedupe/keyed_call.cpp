#include "proxy/pipeline/dedupe/keyed_call.hpp"

#include <tuple>

#include "proxy/pipeline/dedupe/duplicate_responses.hpp"
#include "proxy/pipeline/dedupe/key_hash.hpp"
#include "proxy/pipeline/dedupe/stored_answer.hpp"

namespace backstop {
namespace {

constexpr Duration shortest_poll = 10ms;
constexpr Duration longest_poll = 100ms;
constexpr Duration follow_poll = 25ms;

/// How long we go on trying to tell a store that is down how a call ended.
constexpr Duration store_patience = 60s;
constexpr Duration store_retry = 250ms;

/// The stream of a call that another process runs, as that process adds it to the store.
class FollowedBody final : public Body {
 public:
  FollowedBody(Store& store, std::string key, TimePoint deadline, KeyRecord record, std::size_t head_size)
      : store_(store),
        key_(std::move(key)),
        deadline_(deadline),
        owner_(record.owner),
        head_(record.bytes.substr(0, head_size)),
        offset_(head_size) {}

  Task<Progress> read(std::string& out) override {
    for (const std::size_t before = out.size(); last_.goes_on() && out.size() == before;) {
      if (std::exchange(has_read_, true)) co_await sleep_for(follow_poll);
      const Lookup lookup = co_await store_.read(key_, offset_);
      if (lookup.result != Lookup::unavailable) last_ = take(lookup, out);
      if (last_.goes_on() && now() >= deadline_) last_ = {Progress::cut, Cause::deadline};
    }
    co_return last_;
  }

 private:
  Progress take(const Lookup& lookup, std::string& out) {
    const KeyRecord& record = lookup.record;
    if (lookup.result != Lookup::found || record.owner != owner_) return {Progress::cut};
    if (record.state == KeyState::running) {
      out += record.bytes;
      offset_ += record.bytes.size();
      return {};
    }
    // A stream that failed is stored as an error, under another head.
    if (record.state != KeyState::answered || !record.bytes.starts_with(head_)) return {Progress::cut};
    out.append(record.bytes, std::min<std::size_t>(offset_, record.bytes.size()));
    return {Progress::end};
  }

  Store& store_;
  std::string key_;
  TimePoint deadline_;
  std::int64_t owner_;
  std::string head_;
  std::uint64_t offset_;
  bool has_read_ = false;
  Progress last_;
};

/// What the store is told when a call has ended. With no state, the key is freed.
struct KeyResult {
  std::optional<KeyState> state;
  std::string bytes;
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
    if (sending_ && !call().may_have_acted()) std::ignore = store_.release(keyed_.claim);  // cancelled in a wait
    store_.forget(keyed_.claim);
    flights_.remove(keyed_.flight_id, flight());
    end_unfinished(flight(), dialect_, key_id(key_));
  }

  Task<> run() {
    for (Duration pause = shortest_poll;; pause = std::min(2 * pause, longest_poll)) {
      Lookup lookup = co_await look_up();
      if (lookup.result == Lookup::claimed) co_return co_await own();
      if (lookup.result == Lookup::unavailable) co_return co_await do_without_store(std::move(lookup.error));

      auto response = answer_from(std::move(lookup.record));
      if (!response && now() >= call().deadline()) response = still_running(call());
      if (response) co_return co_await deliver(std::move(*response));
      co_await call().wait(std::min(pause, call().deadline() - now()), WaitReason::duplicate);
    }
  }

 private:
  Call& call() const { return *keyed_.call; }
  Flight& flight() const { return *keyed_.flight; }

  /// Claims the key, unless it has a record under either of its hashes.
  Task<Lookup> look_up() {
    const Claim& claim = keyed_.claim;
    if (!claim.earlier_key.empty()) {
      use_key(claim.earlier_key);
      Lookup earlier = co_await store_.read(key_, 0);
      const bool stands = earlier.result == Lookup::found && is_earlier_record_of(call(), earlier.record) &&
                          !supersedes(claim, earlier.record);
      if (stands || earlier.result == Lookup::unavailable) co_return std::move(earlier);
    }
    use_key(claim.key);
    co_return co_await store_.claim(claim);
  }

  void use_key(const std::string& key) {
    key_ = key;
    call().trace.key_id = key_id(key);
  }

  /// Nothing while another process runs the call and has nothing to show yet.
  std::optional<Response> answer_from(KeyRecord record) {
    if (record.fingerprint != keyed_.claim.fingerprint) return key_mismatch(dialect_);
    if (record.state == KeyState::abandoned) return outcome_unknown(dialect_, key_id(key_));
    const bool running = record.state == KeyState::running;
    auto decoded = decode_head(record.bytes);
    if (!decoded) return running ? std::nullopt : std::optional{not_replayable(dialect_)};

    Response response(std::move(decoded->head));
    response.replayed = true;
    call().trace.sharing = running ? Sharing::joined : Sharing::replayed;
    if (running) {
      response.stream =
          std::make_unique<FollowedBody>(store_, key_, call().deadline(), std::move(record), decoded->size);
    } else {
      response.body = std::move(record.bytes.erase(0, decoded->size));
    }
    return response;
  }

  Task<> deliver(Response response) {
    auto ending = co_await flight().relay(response);
    finish(response, std::move(ending));
  }

  /// Leaves the table first, so that a client that retries at once cannot join the answer that it just had.
  void finish(const ResponseHead& head, Flight::Ending ending) {
    flights_.remove(keyed_.flight_id, flight());
    flight().finish(head, std::move(ending));
  }

  Task<> do_without_store(std::string error) {
    call().trace.store_warning =
        "the idempotency store is unavailable, so duplicates of this call are not caught: " + error;
    // A claim that timed out may have been written all the same, and would then look like a crash mid-call.
    auto releasing = insist(KeyResult{});
    releasing.start();
    Response response = store_unavailable(dialect_);
    if (keyed_.claim.rights.repeatable) response = co_await next_.handle(call());
    co_await deliver(std::move(response));
    keyed_.call.reset();
    co_await releasing;
  }

  Task<> own() {
    sending_ = true;
    Response response = co_await next_.handle(call());
    sending_ = false;

    const std::string head = encode_head(response);
    std::uint64_t shown = 0;
    const std::function<void(std::string_view)> show = [&](std::string_view bytes) {
      store_.append(keyed_.claim, std::exchange(shown, shown + bytes.size()), bytes);
    };
    if (response.stream) show(head);
    auto ending = co_await flight().relay(response, show);
    response.stream.reset();

    KeyResult result = result_of(response, head, ending);
    const bool recorded = co_await record(result);
    if (recorded || !result.state) flights_.remove(keyed_.flight_id, flight());
    if (!recorded) call().trace.store_warning = "the idempotency store could not record how this call ended";
    flight().finish(response, std::move(ending));  // while the store lacks it, duplicates find it in the table
    keyed_.call.reset();
    if (!recorded) co_await insist(std::move(result));
  }

  KeyResult result_of(const Response& response, const std::string& head, const Flight::Ending& ending) const {
    const bool whole = ending.progress.flow != Progress::cut;
    // These two redirects ask for the same request again, which will carry the same key.
    if (response.status == 307 || response.status == 308) return {};
    const bool succeeded = ending.progress.flow == Progress::end && !response.gave_up;
    if (!succeeded && !remembers_failure(!response.gave_up || response.gave_up->may_have_acted, keyed_.claim.rights))
      return {};

    const auto log = flight().complete_log();
    if (whole && log && log->size() + ending.last_bytes.size() <= keyed_.largest_answer) {
      return {KeyState::answered, std::string(head).append(*log).append(ending.last_bytes)};
    }
    if (succeeded) return {KeyState::too_large};
    const Response failure = earlier_stream_failed(dialect_);
    return {KeyState::answered, encode_head(failure) + failure.body};
  }

  Task<bool> record(const KeyResult& result) {
    return result.state ? store_.finish(keyed_.claim, *result.state, result.bytes) : store_.release(keyed_.claim);
  }

  Task<> insist(KeyResult result) {
    for (const TimePoint limit = now() + store_patience; now() < limit;) {
      const bool recorded = co_await record(result);
      if (recorded) break;
      co_await sleep_for(store_retry);
    }
  }

  KeyedCall keyed_;
  const Dialect& dialect_;
  Handler& next_;
  KeyedFlights& flights_;
  Store& store_;
  std::string key_;  // that the latest lookup was for
  bool sending_ = false;
};

}  // namespace

Task<> run_keyed_call(KeyedCall keyed, Handler& next, SharedState& shared) {
  Runner runner(std::move(keyed), next, shared);
  co_await runner.run();
}

}  // namespace backstop
