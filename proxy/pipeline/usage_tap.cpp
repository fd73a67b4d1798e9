#include "proxy/pipeline/usage_tap.hpp"

#include "policies/dialects/answer_ends.hpp"

namespace backstop {

namespace {

class TappedBody final : public Body {
 public:
  TappedBody(std::unique_ptr<Body> inner, std::function<void(Usage)> tell)
      : inner_(std::move(inner)), tell_(std::move(tell)) {}

  Task<Progress> read(std::string& out) override {
    const std::size_t before = out.size();
    const Progress progress = co_await inner_->read(out);
    ends_.add(std::string_view(out).substr(before));
    if (const auto usage = progress.flow == Progress::more ? std::nullopt : ends_.usage()) tell_(*usage);
    co_return progress;
  }

 private:
  std::unique_ptr<Body> inner_;
  std::function<void(Usage)> tell_;
  AnswerEnds ends_;
  MemoryLease lease_{AnswerEnds::most_memory};
};

}  // namespace

void tap_usage(Response& response, std::function<void(Usage)> tell) {
  if (response.stream) {
    response.stream = std::make_unique<TappedBody>(std::move(response.stream), std::move(tell));
    return;
  }
  AnswerEnds ends;
  ends.add(response.body);
  if (const auto usage = ends.usage()) tell(*usage);
}

}  // namespace backstop
