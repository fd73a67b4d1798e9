#include "proxy/pipeline/response/foreign_answer.hpp"

#include "policies/vendors/bedrock/frames.hpp"
#include "proxy/pipeline/response/gunzip.hpp"

namespace backstop {
namespace {

class UnwrappedBody final : public Body {
 public:
  explicit UnwrappedBody(std::unique_ptr<Body> inner) : inner_(std::move(inner)) {}

  Task<Progress> read(std::string& out) override {
    if (!last_.goes_on()) co_return last_;
    last_ = co_await inner_->read(unread_);
    std::string_view rest = unread_;
    auto frame = framer_->next(rest);
    for (; frame && !frame->is_corrupt; frame = framer_->next(rest)) {
      out += as_messages_event(*frame);
      rest.remove_prefix(frame->size);
    }
    if (frame) last_ = {Progress::cut, Cause::bad_response};
    if (rest.size() < unread_.size()) std::string(rest).swap(unread_);
    if (!lease_.cover(2 * unread_.size(), Need::essential)) last_ = {Progress::cut, Cause::out_of_memory};
    if (unread_.empty()) lease_.release();
    co_return last_;
  }

 private:
  std::unique_ptr<Body> inner_;
  std::unique_ptr<Framer> framer_ = aws_event_framer();
  std::string unread_;
  MemoryLease lease_;
  Progress last_;
};

}  // namespace

void unwrap_claude_events(Response& response) {
  if (response.status != 200 || !response.stream || !response.has_media_type("application/vnd.amazon.eventstream"))
    return;
  if (encoding_of(response.headers) == Encoding::gzip) gunzip(response);
  response.stream = std::make_unique<UnwrappedBody>(std::move(response.stream));
  response.stream_length.reset();
  response.headers.set("Content-Type", "text/event-stream");
}

std::string_view adapt_error(const Call& call, Response& response, Carriage carriage) {
  if (response.stream) return {};
  std::string buffer;
  const auto body = legible_body(response, buffer);
  const auto fix = response.status == 400 || response.status == 422 ? key_that_would_mend(body) : "";
  if (carriage == Carriage::as_is) return fix;
  if (response.status == 424) {  // with which Bedrock passes on its model's own
    response.status = response.verdict.status;
    response.reason.clear();
  }
  response.set_error(in_shape_of(call.dialect(), response.status, body, response.headers.get(aws_error_header)));
  return fix;
}

}  // namespace backstop
