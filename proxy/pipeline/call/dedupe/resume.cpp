// Keys each POST of a job, so that a rerun replays what has finished.

#include "proxy/pipeline/call/dedupe/fingerprint.hpp"
#include "proxy/pipeline/call/dedupe/key_hash.hpp"
#include "proxy/pipeline/call/dedupe/share_call.hpp"
#include "proxy/pipeline/response/answer_end.hpp"

namespace backstop {
namespace {

/// A request's place among the identical ones of its job. Format 2 took more requests for identical than we do.
struct Numbers {
  Numbers(Job& job, const JobRequest& request)
      : own(job, request.hash), in_format_2(job, request.format_2_hash + "2") {}

  void keep() {
    own.keep();
    in_format_2.keep();
  }

  Job::Number own;
  Job::Number in_format_2;
};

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
    const JobRequest request = as_job_request(call, fingerprint);
    Job& job = *shared_.job;
    const auto numbers = std::make_shared<Numbers>(job, request);
    KeyNames names{
        claim_on(job_key(job.name(), request.hash, numbers->own.value()), call, fingerprint, request.context)};
    std::string earlier = job_key(job.name(), request.format_2_hash, numbers->in_format_2.value());
    if (earlier != names.claim.key) names.earlier.push_back({std::move(earlier), 2});

    const auto fate = call.repeatable() ? WithoutClient::is_cancelled : WithoutClient::runs_on;
    Response response = co_await share_call(call, std::move(names), fate, *next_, shared_, largest_answer_);
    if (!response.gave_up) {
      when_answer_ends(response, [numbers](const Progress& ending) {
        if (ending.is_whole()) numbers->keep();
      });
    }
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
