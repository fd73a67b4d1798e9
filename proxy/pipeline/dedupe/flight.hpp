#pragma once

#include <list>

#include "proxy/async/signal.hpp"
#include "proxy/core/caller.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// One answer shared by any number of clients, on any workers: a log of its bytes, and a cursor for each client.
/// A task of its own fills it, on the thread that made it, so the first caller is just a subscriber.
class Flight : public std::enable_shared_from_this<Flight> {
 public:
  class Subscription;

  /// The bytes that relay() kept back, and how the body ended.
  struct Ending {
    std::string last_bytes;
    Progress progress{Progress::end};
  };

  /// Past `log_limit`, bytes are dropped once every subscriber has had them, and nobody more can subscribe.
  explicit Flight(std::uint64_t log_limit) : log_limit_(log_limit) {}

  /// Null if the first bytes are gone. The subscription's reads give up at `deadline`.
  std::unique_ptr<Subscription> subscribe(TimePoint deadline);
  /// For the filling task: ends when nobody subscribes any more.
  Task<> until_deserted();
  /// Tells those who wait for the head that the vendor is alive.
  void note_life();

  /// Publishes a response's head and all of its body but the last bytes, which it returns for finish().
  /// Of a whole response it publishes nothing yet. `on_piece` sees each piece while the log is complete.
  Task<Ending> relay(Response& response, std::function<void(std::string_view)> on_piece = {});

  void finish(const ResponseHead& head, Ending ending);
  bool is_open() const { return head_.has_value(); }
  bool is_finished() const { return !progress_.goes_on(); }

  /// For the filling task: the bytes published so far, unless some are gone.
  std::optional<std::string_view> complete_log() const;

 private:
  void publish(const ResponseHead& head, std::string_view bytes, Progress progress);
  void wake_subscribers();
  bool drop_delivered_bytes();

  std::mutex mutex_;
  std::uint64_t log_limit_;
  MemoryLease lease_;
  std::optional<ResponseHead> head_;
  std::string log_;
  std::uint64_t dropped_ = 0;  // bytes that came before log_
  bool overflowed_ = false;
  Progress progress_;
  std::list<Subscription*> subscribers_;
  Wakeup room_;
  Wakeup deserted_;
  std::atomic<bool> watched_ = false;
};

class Flight::Subscription final : public Body {
 public:
  Subscription(const Subscription&) = delete;
  ~Subscription() override;

  /// Waits for the head, and passes signs of life on to `caller`, if given. Gives nothing if the deadline came first.
  static Task<std::optional<Response>> receive(std::unique_ptr<Subscription> self, Caller* caller = nullptr);

  Task<Progress> read(std::string& out) override;

 private:
  friend Flight;

  Subscription(std::shared_ptr<Flight> flight, TimePoint deadline) : flight_(std::move(flight)), deadline_(deadline) {}

  std::optional<Response> take_head();
  std::optional<Progress> take_bytes(std::string& out);
  Task<bool> await_news();

  std::shared_ptr<Flight> flight_;
  TimePoint deadline_;
  std::uint64_t cursor_ = 0;
  bool waiting_ = false;
  bool ended_well_ = false;  // by the time that its head was taken
  Wakeup news_;
  std::list<Subscription*>::iterator place_;
};

}  // namespace backstop
