#pragma once

#include <functional>

#include "proxy/core/message.hpp"

namespace backstop {

/// Tells once how a body ended: when it has been read to its last word, or else when it is dropped.
class EndingBody final : public Body {
 public:
  using OnEnd = std::function<void(bool whole)>;

  EndingBody(std::unique_ptr<Body> inner, OnEnd on_end) : inner_(std::move(inner)), on_end_(std::move(on_end)) {}
  EndingBody(const EndingBody&) = delete;
  ~EndingBody() override { tell(false); }

  Task<Progress> read(std::string& out) override {
    const Progress progress = co_await inner_->read(out);
    if (progress.flow != Progress::more) tell(progress.flow == Progress::end || progress.flow == Progress::closing);
    co_return progress;
  }

 private:
  void tell(bool whole) {
    if (on_end_) std::exchange(on_end_, nullptr)(whole);
  }

  std::unique_ptr<Body> inner_;
  OnEnd on_end_;
};

}  // namespace backstop
