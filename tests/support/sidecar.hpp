#pragma once

#include "proxy/pipeline/router.hpp"
#include "proxy/settings/settings.hpp"

namespace backstop::test {

/// What a client got.
struct Reply {
  int status = 0;  // 0 if it left before the head
  Headers headers;
  std::string body;
  Progress::Flow flow = Progress::more;  // still `more` if it left
  Duration took{};

  std::string_view operator[](std::string_view header) const { return headers.get(header); }
};

/// Throws std::runtime_error with the policy's errors.
Settings settings_of(std::string policy);

Request post(std::string target, std::string_view body = R"({"model":"m"})",
             const std::vector<Headers::Field>& headers = {});

/// The real router and pipeline, with function calls in place of a client's socket.
class Sidecar final : private Observer {
 public:
  Sidecar(const Settings& settings, TransportFactory transports, Store& store);

  void reload(const Settings& settings);
  /// The client hangs up at `leave_at`, whatever it has got by then.
  Task<Reply> call(Request request, TimePoint leave_at = never);

  SharedState shared;
  int calls_under_way = 0;
  Trace last_trace;

 private:
  void call_began() override { ++calls_under_way; }
  void call_ended(Trace trace) override;

  TransportFactory transports_;
  std::shared_ptr<const Router> router_;
};

}  // namespace backstop::test
