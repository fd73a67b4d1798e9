#include "proxy/pipeline/response/read_along.hpp"

#include "proxy/pipeline/response/gunzip.hpp"

namespace backstop {
namespace {

constexpr std::size_t usual_memory_of_a_reader = 16 * kib;

class ReadAlongBody final : public Body {
 public:
  ReadAlongBody(std::unique_ptr<Body> inner, std::unique_ptr<AnswerReader> reader,
                std::function<Progress(AnswerSummary)> judge)
      : inner_(std::move(inner)), reader_(std::move(reader)), judge_(std::move(judge)) {}

  Task<Progress> read(std::string& out) override {
    if (!last_.goes_on()) co_return last_;
    const std::size_t before = out.size();
    last_ = co_await inner_->read(out);
    reader_->add(std::string_view(out).substr(before));
    if (last_.flow == Progress::end) last_ = judge_(reader_->summary());
    co_return last_;
  }

 private:
  std::unique_ptr<Body> inner_;
  std::unique_ptr<AnswerReader> reader_;
  std::function<Progress(AnswerSummary)> judge_;
  MemoryLease lease_{usual_memory_of_a_reader};
  Progress last_;
};

}  // namespace

void read_along(Response& response, std::unique_ptr<AnswerReader> reader,
                std::function<Progress(AnswerSummary)> judge) {
  response.stream = std::make_unique<ReadAlongBody>(
      std::move(response.stream), decoding(encoding_of(response.headers), std::move(reader)), std::move(judge));
}

}  // namespace backstop
