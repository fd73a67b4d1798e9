#include "tests/simulation/world/applications.hpp"

#include <fmt/format.h>

#include "tests/simulation/world/dice.hpp"
#include "tests/support/tokens.hpp"

namespace backstop::test {
namespace {

std::string path_for(bool keyed, bool acts, bool streams) {
  if (acts && !streams) return "/openai/v1/batches";
  if (keyed || acts) return "/openai/v1/chat/completions";
  return dice::one_of({"/openai/v1/chat/completions", "/anthropic/v1/messages",
                       streams ? "/gemini/models/m:streamGenerateContent" : "/anthropic/v1/messages"});
}

void mark(Job& job, int resends) {
  Headers& headers = job.request.headers;
  if (job.counting == Counting::call_id) {
    headers.set("amz-sdk-invocation-id", job.intent.name);
    headers.set("amz-sdk-request", fmt::format("attempt={}; max=3", resends + 1));
  } else if (job.counting == Counting::counter) {
    headers.set("User-Agent", "OpenAI/Python 2.29.0");
    headers.set("x-stainless-retry-count", std::to_string(resends));
    if (job.timeout) headers.set("x-stainless-read-timeout", std::to_string(*job.timeout / 1s));
  }
}

bool tries_again(const Job& job, const Reply& reply) {
  if (job.counting == Counting::counter && reply["x-should-retry"] == "false") return false;
  return reply.status == 0 || reply.status == 408 || reply.status == 409 || reply.status >= 429;
}

}  // namespace

Job draw_job(std::size_t number) {
  const bool keyed = dice::chance(0.5);
  const bool acts = dice::chance(0.4);
  const bool streams = dice::chance(0.5);
  // Keys are few, so that duplicates meet, and each is used by every caller.
  const std::string name =
      keyed ? fmt::format("key-{}-{}-{}", dice::below(2), acts, streams) : fmt::format("job-{}", number);
  const std::string user = dice::one_of({"alice", "alice", "bob"});
  const std::string tenant = dice::one_of({"north", "north", "south"});
  const std::string body =
      fmt::format(R"({{"model":"m","user":"{}","messages":[],"stream":{},"tools":[{{"type":"{}"}}]}})", name, streams,
                  acts ? "mcp" : "function");

  Job job{post(path_for(keyed, acts, streams), body, {{"x-tenant-id", tenant}}),
          {.name = fmt::format("job-{}", number),
           .caller = user + tenant,
           .effect = acts ? user + tenant + name : "",
           .keyed = keyed},
          dice::one_of({Counting::counter, Counting::counter, Counting::call_id, Counting::silent})};
  job.user = user;
  job.shop = dice::chance(0.1) ? "b" : "a";
  job.intent.hides_resends = job.counting == Counting::silent;
  if (keyed) job.request.headers.add("Idempotency-Key", name);
  if (dice::chance(0.4)) job.timeout = dice::one_of<Duration>({1s, 3s});
  return job;
}

Task<> pursue(Job job, Sidecar& sidecar, Referee& referee) {
  const TimePoint loses_interest = dice::chance(0.15) ? now() + dice::up_to(5s) : never;
  for (int resends = 0; resends < 3 && now() < loses_interest; ++resends) {
    if (dice::chance(0.1)) ++job.refreshes;
    const std::string token = jwt(fmt::format(R"("sub":"{}")", job.user), job.refreshes);
    const std::string id = referee.client_sends(job.intent, token, job.shop);
    job.request.headers.set("Authorization", "Bearer " + token);
    job.request.headers.set("x-shop", job.shop);
    job.request.headers.set(Referee::request_header, id);
    mark(job, resends);

    const Patience patience{loses_interest, job.timeout.value_or(longest_duration)};
    const Reply reply = co_await sidecar.call(job.request, patience);
    referee.client_got(id, reply);
    if (!tries_again(job, reply)) break;
    co_await sleep_for(dice::up_to(1s));
  }
}

}  // namespace backstop::test
