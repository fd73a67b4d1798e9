// Lets one 429 speak for every call with the same credential and model.
#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/dedupe/fingerprint.hpp"

namespace backstop {
namespace {

/// The same on every replica, and no way back to the credential.
std::uint64_t cooldown_key(Call& call, const AttemptPlan& plan) {
  const Upstream& upstream = call.upstream(plan.upstream);
  const Request anonymous;
  const std::string credentials =
      credentials_of(upstream.fallback ? anonymous : call.request, upstream.request_headers);
  const std::string digest =
      Sha256().add_field(upstream.url()).add_field(credentials).add_field(call.model_at(upstream)).digest();
  std::uint64_t key = 0;
  for (const char byte : digest.substr(0, sizeof key)) key = key << 8U | static_cast<unsigned char>(byte);
  return key;
}

class CooldownLayer final : public Sender {
 public:
  CooldownLayer(SenderPtr next, Cooldowns& cooldowns) : next_(std::move(next)), cooldowns_(cooldowns) {}

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override {
    if (const auto hold = cooldowns_.any_active() ? cooldowns_.hold(cooldown_key(call, plan)) : std::nullopt) {
      co_return Failure{Cause::cooling_down, false,
                        "this credential and model are rate limited for longer than the call can wait", hold};
    }
    Outcome outcome = co_await next_->send(call, plan);
    const Verdict verdict = verdict_of(outcome);
    if (verdict.fault == Fault::rate_limit && verdict.kind != Verdict::Kind::lasting && verdict.hint &&
        *verdict.hint <= call.policy().retry.hint_cap) {
      cooldowns_.start(cooldown_key(call, plan), *verdict.hint);
    }
    co_return std::move(outcome);
  }

 private:
  SenderPtr next_;
  Cooldowns& cooldowns_;
};

}  // namespace

SenderPtr cooldown_layer(SenderPtr next, Cooldowns& cooldowns) {
  return std::make_unique<CooldownLayer>(std::move(next), cooldowns);
}

}  // namespace backstop
