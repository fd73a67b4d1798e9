// Keys each POST of a job, so that a rerun replays what has finished.

#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/dedupe/fingerprint.hpp"
#include "proxy/pipeline/dedupe/key_hash.hpp"
#include "proxy/pipeline/dedupe/share_call.hpp"
#include "proxy/pipeline/ending_body.hpp"

namespace backstop {
namespace {

class Resume final : public Handler {
 public:
  Resume(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer)
      : next_(std::move(next)), shared_(shared), largest_answer_(largest_answer) {}

  Task<Response> handle(Call& call) override {
    return call.admission.key || call.request.method != "POST" ? next_->handle(call) : run_in_job(call);
  }

 private:
  Task<Response> run_in_job(Call& call) {
    const std::string fingerprint = co_await fingerprint_of(call.request);
    // Staging's answers are not production's. A local server's port may change, and still be that server.
    const Upstream& upstream = call.upstream(0);
    const std::string request = Sha256()
                                    .add_field(call.route().name)
                                    .add_field(upstream.endpoint.host)
                                    .add_field(upstream.base_path)
                                    .add_field(scope_of(call))
                                    .add(fingerprint)
                                    .digest();
    const auto number = std::make_shared<Job::Number>(*shared_.job, request);
    // No route's name has a space, so no client's key can hash alike.
    std::string key = Sha256()
                          .add_field("a job")
                          .add_field(shared_.job->name())
                          .add_field(request)
                          .add(std::to_string(number->value()))
                          .digest();

    Claim claim = claim_on(std::move(key), call, fingerprint);
    const auto fate = call.repeatable() ? WithoutClient::is_cancelled : WithoutClient::runs_on;
    Response response = co_await share_call(call, std::move(claim), fate, *next_, shared_, largest_answer_);
    if (response.gave_up) co_return std::move(response);
    if (!response.stream) {
      number->keep();
      co_return std::move(response);
    }
    response.stream = std::make_unique<EndingBody>(std::move(response.stream), [number](bool whole) {
      if (whole) number->keep();
    });
    co_return std::move(response);
  }

  HandlerPtr next_;
  SharedState& shared_;
  std::uint64_t largest_answer_;
};

}  // namespace

HandlerPtr resume_layer(HandlerPtr next, SharedState& shared, std::uint64_t largest_answer) {
  return std::make_unique<Resume>(std::move(next), shared, largest_answer);
}

}  // namespace backstop
