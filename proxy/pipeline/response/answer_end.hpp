#pragma once

#include <utility>

#include "proxy/core/message.hpp"

namespace backstop {

/// The stream of when_answer_ends().
template <class OnEnd>
class WatchedBody final : public Body {
 public:
  WatchedBody(std::unique_ptr<Body> inner, OnEnd on_end) : on_end_(std::move(on_end)), inner_(std::move(inner)) {}
  WatchedBody(const WatchedBody&) = delete;
  ~WatchedBody() override {
    inner_.reset();  // which notes its usage
    tell({});
  }

  Task<Progress> read(std::string& out) override {
    const Progress progress = co_await inner_->read(out);
    if (progress.flow != Progress::more) tell(progress);
    co_return progress;
  }

  Task<bool> write(std::string_view bytes) override { return inner_->write(bytes); }

 private:
  void tell(const Progress& ending) {
    if (on_end_) (*on_end_)(ending);
    on_end_.reset();
  }

  std::optional<OnEnd> on_end_;
  std::unique_ptr<Body> inner_;
};

/// Tells `on_end` how an answer ended, once, and then destroys it. That is at once for a whole answer, and for a
/// stream, when it has been read to its last word. A stream that is dropped before that ends as `more`.
template <class OnEnd>
void when_answer_ends(Response& response, OnEnd on_end) {
  if (!response.stream) return on_end(Progress{.flow = Progress::end, .usage = response.usage});
  response.stream = std::make_unique<WatchedBody<OnEnd>>(std::move(response.stream), std::move(on_end));
}

}  // namespace backstop
