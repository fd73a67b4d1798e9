// Runs a KeyTable on a thread of its own. Whatever queues up during one commit shares the next.
#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "proxy/async/signal.hpp"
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
    thread_ = std::thread([this] { serve(); });
  }

  ~SqliteStore() override {
    change([this] { stopping_ = true; });
    thread_.join();
  }

  Task<Lookup> claim(const Claim& claim) override {
    return look_up([this, claim, now = unix_milliseconds()] {
      Lookup lookup = table_->claim(claim, now);
      takes_keys_ = table_->takes_key();
      return lookup;
    });
  }

  Task<Lookup> read(const std::string& key, std::uint64_t offset) override {
    return look_up([this, key, offset, now = unix_milliseconds()] { return table_->read(key, offset, now); });
  }

  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) override {
    const auto lease = lease_for_piece(bytes);
    if (!lease) return;
    Job job{[this, claim, offset, lease, bytes = std::string(bytes)] { table_->append(claim, offset, bytes); }};
    change([&] {
      if (jobs_.size() < longest_backlog) jobs_.push_back(std::move(job));
    });
  }

  Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) override {
    return write([this, claim, state, bytes = std::move(bytes), now = unix_milliseconds()] {
      table_->finish(claim, state, *bytes, now);
    });
  }

  Task<bool> release(const Claim& claim) override {
    return write([this, claim] { table_->release(claim); });
  }

  void forget(const Claim& claim) override {
    submit({{}, [this, owner = claim.owner](const std::string& /*error*/) {
              if (table_) table_->forget(owner);
            }});
  }

  StoreUsage usage() override { return {up_ && takes_keys_, used_bytes_}; }

 private:
  struct Job {
    std::function<void()> in_transaction;
    std::function<void(const std::string& error)> afterwards;
  };

  Task<Lookup> look_up(std::function<Lookup()> statement) {
    const Promise<Lookup> promise;
    const auto lookup = std::make_shared<Lookup>();
    submit({[lookup, statement = std::move(statement)] { *lookup = statement(); },
            [lookup, promise](const std::string& error) {
              promise.set(error.empty() ? std::move(*lookup) : Lookup{Lookup::unavailable, {}, error});
            }});
    return promise.result();
  }

  Task<bool> write(std::function<void()> statement) {
    const Promise<bool> promise;
    submit({std::move(statement), [promise](const std::string& error) { promise.set(error.empty()); }});
    return promise.result();
  }

  void submit(Job job) {
    change([&] { jobs_.push_back(std::move(job)); });
  }

  template <class Change>
  void change(Change apply) {
    {
      const std::scoped_lock lock(mutex_);
      apply();
    }
    changed_.notify_one();
  }

  void serve() {
    for (std::vector<Job> batch;; batch.clear()) {
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
        if (jobs_.empty()) return;
        batch.swap(jobs_);
      }
      const std::string error = commit(batch);
      for (const Job& job : batch) {
        if (job.afterwards) job.afterwards(error);
      }
    }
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
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> jobs_;
  bool stopping_ = false;
  std::thread thread_;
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
