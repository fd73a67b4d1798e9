#pragma once

#include "tests/simulation/world/referee.hpp"

namespace backstop::test {

/// How a client shows that a request is a resend.
enum class Counting {
  counter,  // as the OpenAI and Anthropic SDKs, which also declare their timeout and obey x-should-retry
  call_id,  // as boto3
  silent,   // as most frameworks: the same bytes again
};

/// One thing that an application wants done.
struct Job {
  Request request;
  Intent intent;
  Counting counting = Counting::counter;
  std::optional<Duration> timeout;
  std::string user;
  std::string shop;   // in a header that no table knows
  int refreshes = 0;  // of its token
};

Job draw_job(std::size_t number);

/// Sends a job, and again after its own timeout or an error, as its kind of client would.
Task<> pursue(Job job, Sidecar& sidecar, Referee& referee);

}  // namespace backstop::test
