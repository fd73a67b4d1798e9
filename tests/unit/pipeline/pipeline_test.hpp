#pragma once

#include "proxy/store/stores.hpp"
#include "tests/support/scripted_vendor.hpp"
#include "tests/support/sidecar.hpp"
#include "tests/support/virtual_loop.hpp"
#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {

inline const std::string chat = "/openai/v1/chat/completions";
inline const std::string batches = "/openai/v1/batches";
inline const std::string messages = "/anthropic/v1/messages";

inline constexpr std::string_view with_fallback =
    "fallbacks: [{upstream: 'http://second', model: small, request_headers: {api-key: own}}]";

/// The real pipeline between a scripted vendor and a test, on a virtual clock.
class PipelineTest : public ::testing::Test {
 protected:
  ~PipelineTest() override { loop.cancel_tasks(); }

  /// Gives each vendor's route these keys.
  static Settings policy_with(std::string_view keys, std::string_view top_level = "") {
    return settings_of(
        fmt::format("routes: {{openai: &keys {{upstream: 'http://primary', {}}}, anthropic: *keys, gemini: *keys}}\n{}",
                    keys, top_level));
  }
  void configure(std::string_view keys, std::string_view top_level = "") {
    sidecar.reload(policy_with(keys, top_level));
  }

  Reply call(Request request) { return loop.run(sidecar.call(std::move(request))); }
  Reply call_and_leave(Request request, Duration patience) {
    return loop.run(sidecar.call(std::move(request), {now() + patience}));
  }
  /// The client hangs up when it has heard nothing for this long.
  Reply call_with_read_timeout(Request request, Duration timeout) {
    return loop.run(sidecar.call(std::move(request), {never, timeout}));
  }
  /// Starts a call that goes on beside others.
  Task<Reply> begin(Request request) {
    auto task = sidecar.call(std::move(request));
    task.start();
    return task;
  }

  /// When the vendor saw each request.
  std::vector<Duration> times() const {
    std::vector<Duration> all;
    for (const Seen& each : vendor.seen) all.push_back(each.at - VirtualLoop::start);
    return all;
  }
  std::size_t requests() const { return vendor.seen.size(); }

  VirtualLoop loop;
  ScriptedVendor vendor;
  std::unique_ptr<Store> store = memory_store(mib);
  Sidecar sidecar{policy_with(""), vendor.transports(), *store};
};

}  // namespace backstop::test
