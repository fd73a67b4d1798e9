#pragma once

#include <map>
#include <variant>

#include "policies/gate/breaker.hpp"
#include "policies/gate/cooldown.hpp"
#include "policies/gate/outage.hpp"
#include "policies/gate/pacer.hpp"
#include "policies/gate/parking.hpp"

namespace backstop {

/// Decides when the attempts of one upstream, credential and model may leave.
///
/// An applicant asks until it passes, enters just before it is sent, and reports what it met. Whatever became of it,
/// it then leaves. After each of those, whoever is next in line should ask again.
class Gate {
 public:
  /// It goes with an attempt from its passing to its end.
  struct Pass {
    Pacer::Receipt receipt;
    TimePoint sent;
    std::uint64_t number = 0;  // 0 until it has entered
    Breaker::Entry entry = Breaker::Entry::pass;
    bool is_reported = false;
    bool is_unanswered = false;  // refused, or failed by the vendor
  };

  struct Wait {
    TimePoint until;
    WaitReason reason;
  };

  struct TurnAway {
    Cause cause;
    Hold hold;
  };

  using Ruling = std::variant<Pass, Wait, TurnAway>;

  /// What a retry would meet.
  enum class Outlook {
    open,
    paced,
    held,      // parked or sent elsewhere, so that it needs no backoff
    hopeless,  // an outage that it cannot wait for
  };

  struct Load {
    bool is_down = false;
    bool is_cooling_down = false;
    std::size_t parked = 0;
    std::size_t paced = 0;
    bool is_out = false;

    bool operator==(const Load&) const = default;
  };

  /// What a call that an outage turns away is told to wait. Its client's retry is as good a probe as any.
  static constexpr Duration outage_retry_after = 1s;

  Ruling ask(Applicant& applicant, TimePoint now);
  std::optional<TurnAway> enter(const Applicant& applicant, Pass& pass, TimePoint now);
  /// Gives the length of the cool-down that it starts, if any.
  std::optional<Duration> report(const Applicant& applicant, Pass& pass, const Verdict& verdict,
                                 const RateLimits& limits, TimePoint now);
  void report_usage(const Pass& pass, const Usage& usage, TimePoint now) {
    pacer_.note_usage(pass.receipt, usage, now);
  }
  /// For an attempt that has had no answer in all the time that its client would wait.
  void report_silence(const Applicant& applicant, const Pass& pass, TimePoint now) {
    note_health(applicant, pass, Health::broken, now);
  }
  void report_end(const Applicant& applicant, bool whole, TimePoint now);
  void leave(Applicant& applicant, const std::optional<Pass>& pass, TimePoint now);

  /// For a 429 that another replica met.
  void cool_down(Duration hint, TimePoint now) { cooldown_.pause(hint, now); }

  Outlook outlook(const Applicant& retry, const Verdict& last, TimePoint now) const;
  /// Any may be null.
  std::array<Applicant*, 5> next_in_line() const;

  /// As one user sees it.
  Load load(std::uint64_t user, TimePoint now) const;
  bool is_cooling_down(TimePoint now) const { return cooldown_.is_holding(now); }
  std::optional<TimePoint> outage_since(TimePoint now) const { return outage_.since(now); }
  std::vector<Pacer::Allowance> allowances(TimePoint now) const { return pacer_.allowances(now); }

 private:
  bool diverts(const Applicant& applicant, TimePoint now) const;
  std::optional<Ruling> park(Applicant& applicant, TimePoint now);
  std::optional<Ruling> cool(Applicant& applicant, TimePoint now);
  std::optional<Ruling> pace(Applicant& applicant, TimePoint now);
  std::optional<Duration> note_refusal(const Applicant& applicant, const Pass& pass, const Verdict& verdict,
                                       TimePoint now);
  Breaker& breaker_of(const Applicant& applicant) { return breakers_[applicant.user]; }
  void note_health(const Applicant& applicant, const Pass& pass, Health health, TimePoint now);

  Outage outage_;
  Parking parking_;
  Pacer pacer_;
  Cooldown cooldown_;
  std::map<std::uint64_t, Breaker> breakers_;  // of the users whose policy asks for one
  std::uint64_t applicants_ = 0;
  TimePoint last_pass_;
  TimePoint next_trial_;  // of an upstream that is down
  std::optional<TimePoint> out_until_;
};

}  // namespace backstop
