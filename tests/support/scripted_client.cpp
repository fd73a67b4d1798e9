#include "tests/support/scripted_client.hpp"

namespace backstop::test {

Task<std::optional<Request>> ScriptedClient::read_head(std::size_t /*limit*/) {
  return ready(std::exchange(request_, std::nullopt));
}

/// The body came with the head.
Task<std::optional<Problem>> ScriptedClient::read_body(Request& /*request*/, const BodyTerms& /*terms*/) {
  co_return std::nullopt;
}

Task<> ScriptedClient::until_gone() {
  const auto leaves_at = [this] { return std::min(patience_.until, last_heard_ + patience_.silence); };
  for (auto unread = unread_.wait(); now() < leaves_at();) {
    const bool cut_off = co_await done_by(unread, leaves_at());
    if (cut_off) co_return;
  }
}

Task<bool> ScriptedClient::send_processing() {
  ++reply.interims;
  last_heard_ = now();
  return ready(true);
}

Task<std::optional<Progress>> ScriptedClient::send(Response& response) {
  auto receiving = receive(response);
  auto gone = until_gone();
  co_await either(receiving, gone);
  co_return receiving.done() ? std::optional{receiving.result()} : std::nullopt;
}

Task<Progress> ScriptedClient::receive(Response& response) {
  reply.status = response.status;
  reply.headers = response.headers;
  reply.body = response.body;
  Progress progress{response.stream ? Progress::more : Progress::end};
  while (progress.goes_on()) {
    last_heard_ = now();
    progress = co_await response.stream->read(reply.body);
  }
  reply.flow = progress.flow;
  co_return progress;
}

Task<> ScriptedClient::break_off(std::string last_bytes, bool cleanly) {
  reply.body += last_bytes;
  reply.flow = cleanly ? Progress::end : Progress::cut;
  co_return;
}

Task<> ScriptedClient::tunnel(Response& response) { co_await send(response); }

}  // namespace backstop::test
