#pragma once

#include "proxy/async/signal.hpp"
#include "proxy/downstream/client_link.hpp"

namespace backstop::test {

/// What a client got.
struct Reply {
  int status = 0;  // 0 if it left before the head
  Headers headers;
  std::string body;
  Progress::Flow flow = Progress::more;  // still `more` if it left
  Duration took{};
  int interims = 0;  // 102s

  std::string_view operator[](std::string_view header) const { return headers.get(header); }
};

/// When a client hangs up, whatever it has got by then.
struct Patience {
  TimePoint until = never;
  Duration silence = longest_duration;  // since it last heard anything, as httpx times it
};

/// A client that sends one request, in place of a socket.
class ScriptedClient final : public ClientLink {
 public:
  ScriptedClient(Request request, Patience patience) : request_(std::move(request)), patience_(patience) {}

  bool is_tls() const override { return false; }
  Task<std::optional<Request>> read_head(std::size_t limit) override;
  Task<std::optional<Problem>> read_body(Request& request, const BodyTerms& terms) override;
  Task<> until_gone() override;
  Task<bool> send_processing() override;
  Task<std::optional<Progress>> send(Response& response) override;
  Task<> break_off(std::string last_bytes, bool cleanly) override;
  Task<> tunnel(Response& response) override;
  bool keeps_alive() const override { return request_.has_value(); }
  void close_after_answer() override {}
  Task<> close() override { co_return; }
  void stop_reading() override { unread_.wake(); }

  Reply reply;

 private:
  Task<Progress> receive(Response& response);

  std::optional<Request> request_;
  Patience patience_;
  TimePoint last_heard_ = now();
  Wakeup unread_;
};

}  // namespace backstop::test
