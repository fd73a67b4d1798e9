#pragma once

#include <deque>

#include "tests/support/scripted_vendor.hpp"
#include "tests/support/sidecar.hpp"

namespace backstop::test {

/// Who retries for the applications.
enum class Retrier {
  sdk,              // the OpenAI and Anthropic SDKs' defaults, with no proxy
  backstop,         // the same SDKs, each application behind its own sidecar
  backstop_shared,  // the same, with cool-downs shared as they are through Redis
};

/// Applications that call one vendor as the OpenAI and Anthropic SDKs do.
class SdkFleet {
 public:
  /// `route` holds the keys of its policy.
  SdkFleet(Retrier retrier, int applications, const std::string& route, std::function<Script(const Seen&)> vendor);

  /// Gives whether it succeeded, after two retries at most.
  Task<bool> call(int application, std::string body);

 private:
  Task<Reply> send_direct(Request request);
  Task<> publish(std::uint64_t key, Duration hint);

  ScriptedVendor vendor_;
  std::unique_ptr<Store> store_;
  std::deque<Sidecar> sidecars_;  // none for Retrier::sdk
};

/// How much longer than its answer each successful call took.
class Delays {
 public:
  void add(Duration delay) { all_.push_back(delay); }
  Duration mean() const;
  Duration quantile(double share) const;

 private:
  std::vector<Duration> all_;
};

}  // namespace backstop::test
