#pragma once

#include <list>

#include "proxy/async/signal.hpp"
#include "proxy/core/caller.hpp"
#include "proxy/core/message.hpp"
#include "proxy/core/spool.hpp"

namespace backstop {

/// One answer shared by any number of clients, on any workers: a log of its bytes, and a cursor for each client.
/// A task of its own fills it, on the thread that made it, so the first caller is just a subscriber.
class Flight : public std::enable_shared_from_this<Flight> {
 public:
  class Subscription;

  /// Sees a stream's bytes while the log is complete, with their offset in it.
  using OnPiece = std::function<void(std::uint64_t offset, std::string_view bytes)>;

  /// Past `log_limit`, bytes are dropped once they are delivered, and nobody more can subscribe.
  explicit Flight(std::uint64_t log_limit) : log_limit_(log_limit) {}

  /// Null if the first bytes are gone. The subscription's reads give up at `deadline`.
  std::unique_ptr<Subscription> subscribe(TimePoint deadline);
  /// For the filling task: ends when nobody subscribes any more.
  Task<> until_deserted();
  /// Tells those who wait for the head that the vendor is alive.
  void note_life();

  /// Logs `prefix` and a response's body, and gives how that ended. It publishes a stream's head and all but its last
  /// bytes, and of a whole response nothing yet.
  Task<Progress> relay(Response& response, std::string_view prefix = {}, OnPiece on_piece = {});
  /// Publishes the rest.
  void finish(const ResponseHead& head, Progress ending);
  /// Publishes a whole answer in place of a relayed one. Its body begins at `start`.
  void finish_with(const ResponseHead& head, SharedBytes bytes, std::uint64_t start = 0);

  bool is_open() const { return head_.has_value(); }
  bool is_finished() const { return !progress_.goes_on(); }

  /// For the filling task: the prefix and the body, unless some of it could not be kept.
  SharedBytes complete_log() const { return overflowed_ ? nullptr : log_; }

 private:
  Task<> log_in_turns(std::string_view bytes);
  void publish(const ResponseHead& head, Progress progress);
  void wake_subscribers();
  bool make_room();

  std::mutex mutex_;
  std::uint64_t log_limit_;
  std::optional<ResponseHead> head_;
  std::shared_ptr<Spool> own_log_ = std::make_shared<Spool>();
  SharedBytes log_ = own_log_;
  std::uint64_t start_ = 0;  // of the body in the log; cursors and the next two count from there
  std::uint64_t dropped_ = 0;
  std::uint64_t published_ = 0;
  bool has_room_ = true;  // in memory or on disk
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
  std::optional<Progress> take_bytes(std::string& out, std::uint64_t at_most);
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
