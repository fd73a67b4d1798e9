// Runs a KeyTable on a thread of its own. Whatever queues up during one commit shares the next, and so it is with
// syncs.
#include <fmt/format.h>

#include <algorithm>

#include "proxy/async/signal.hpp"
#include "proxy/store/job_thread.hpp"
#include "proxy/store/key_table.hpp"
#include "proxy/store/stores.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace {

/// Beyond this backlog, pieces of running streams are dropped. Their followers then wait for the whole answer.
constexpr std::size_t longest_backlog = 4096;

std::int64_t unix_milliseconds() { return Loop::current().wall_now().time_since_epoch() / 1ms; }

class SqliteStore final : public Store {
 public:
  SqliteStore(const std::filesystem::path& directory, std::uint64_t capacity)
      : directory_(directory), capacity_(capacity) {
    try {
      used_bytes_ = table_.emplace(directory, capacity).used_bytes();
    } catch (const PassingFailure& error) {
      up_ = false;
      log::error("the store is down until its disk has room, and keyed side effects get 503",
                 {{"error", error.what()}, {"data_dir", directory.native()}});
    }
  }

  Task<Lookup> claim(const Claim& claim) override {
    const auto statement = [this, claim, now = unix_milliseconds()] {
      Lookup lookup = table_->claim(claim, now);
      takes_keys_ = table_->takes_key();
      return lookup;
    };
    // A side effect's claim must outlast a power cut.
    return look_up(statement, !claim.rights.repeatable);
  }

  Task<Lookup> read(const std::string& key, std::uint64_t offset) override {
    return look_up([this, key, offset, now = unix_milliseconds()] { return table_->read(key, offset, now); });
  }

  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) override {
    const auto lease = lease_for_piece(bytes);
    if (lease && commits_.backlog() < longest_backlog)
      commits_.submit(
          {[this, claim, offset, lease, bytes = std::string(bytes)] { table_->append(claim, offset, bytes); }});
  }

  Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) override {
    return settle(claim, [this, claim, state, bytes = std::move(bytes), now = unix_milliseconds()] {
      table_->finish(claim, state, *bytes, now);
    });
  }

  Task<bool> release(const Claim& claim) override {
    return settle(claim, [this, claim] { table_->release(claim); });
  }

  void forget(const Claim& claim) override {
    commits_.submit({{}, [this, owner = claim.owner](const std::string& /*error*/) {
                       if (table_) table_->forget(owner);
                     }});
  }

  Task<std::optional<Spent>> add_up(const Tally& tally) override {
    const Promise<std::optional<Spent>> promise;
    const auto total = std::make_shared<Spent>();
    commits_.submit({[this, tally, total, now = unix_milliseconds()] { *total = table_->add_up(tally, now); },
                     [promise, total](const std::string& error) {
                       promise.set(error.empty() ? std::optional{*total} : std::nullopt);
                     }});
    return promise.result();
  }

  StoreUsage usage() override { return {up_ && takes_keys_, used_bytes_}; }

 private:
  struct Job {
    std::function<void()> in_transaction;
    std::function<void(const std::string& error)> afterwards;
  };

  Task<Lookup> look_up(std::function<Lookup()> statement, bool syncs_claim = false) {
    const Promise<Lookup> promise;
    const auto lookup = std::make_shared<Lookup>();
    commits_.submit({[lookup, statement = std::move(statement)] { *lookup = statement(); },
                     [this, lookup, promise, syncs_claim](const std::string& error) {
                       if (!error.empty()) return promise.set({Lookup::unavailable, {}, error});
                       if (syncs_claim && lookup->result == Lookup::claimed) return syncs_.submit(promise);
                       promise.set(std::move(*lookup));
                     }});
    return promise.result();
  }

  Task<bool> settle(const Claim& claim, std::function<void()> statement) {
    const Promise<bool> promise;
    commits_.submit({std::move(statement), [this, promise, owner = claim.owner](const std::string& error) {
                       if (error.empty()) table_->note_settled(owner);
                       promise.set(error.empty());
                     }});
    return promise.result();
  }

  void run(const std::vector<Job>& batch) {
    const std::string error = commit(batch);
    for (const Job& job : batch) {
      if (job.afterwards) job.afterwards(error);
    }
  }

  void sync(const std::vector<Promise<Lookup>>& claims) {
    const std::error_code error = table_->sync();
    if (error) up_ = false;
    for (const Promise<Lookup>& claim : claims)
      claim.set(error ? Lookup{Lookup::unavailable, {}, error.message(), true} : Lookup{Lookup::claimed});
  }

  std::string commit(const std::vector<Job>& batch) {
    if (std::ranges::none_of(batch, [](const Job& job) { return static_cast<bool>(job.in_transaction); })) return {};
    try {
      if (!table_) table_.emplace(directory_, capacity_);
      table_->begin();
      for (const Job& job : batch) {
        if (job.in_transaction) job.in_transaction();
      }
      table_->commit();
      up_ = true;
      used_bytes_ = table_->used_bytes();
      return {};
    } catch (const std::exception& error) {
      if (table_) table_->roll_back();
      up_ = false;
      return error.what();
    }
  }

  std::filesystem::path directory_;
  std::uint64_t capacity_;
  std::optional<KeyTable> table_;
  std::atomic<bool> up_ = true;
  std::atomic<bool> takes_keys_ = true;
  std::atomic<std::uint64_t> used_bytes_ = 0;
  JobThread<Promise<Lookup>> syncs_{[this](const auto& claims) { sync(claims); }};
  JobThread<Job> commits_{[this](const auto& batch) { run(batch); }};
};

}  // namespace

std::unique_ptr<Store> sqlite_store(const std::filesystem::path& directory, std::uint64_t capacity) {
  try {
    return std::make_unique<SqliteStore>(directory, capacity);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("cannot open the store {}: {}; it was left as it is, so move it away or choose another --data-dir",
                    (directory / "keys.db").string(), error.what()));
  }
}

}  // namespace backstop
