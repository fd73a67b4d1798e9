#include "tests/support/sidecar.hpp"

#include "proxy/pipeline/client_response.hpp"

namespace backstop::test {
namespace {

Task<std::optional<Response>> answer(Call& call, TimePoint leave_at) {
  auto handling = call.admission.chain->handle(call);
  const bool done = co_await done_by(handling, leave_at);
  if (!done) call.caller.leave();
  if (!done) co_return std::nullopt;
  co_return handling.result();
}

Task<> receive(Call& call, Response response, Reply& reply) {
  present(call, response, false);
  reply = {response.status, response.headers, std::move(response.body)};
  Progress progress{response.stream ? Progress::more : Progress::end};
  if (response.stream) call.release_request();
  while (progress.goes_on()) progress = co_await response.stream->read(reply.body);
  if (progress.flow == Progress::cut) reply.body += error_event(call, response, progress);
  reply.flow = progress.flow;
}

}  // namespace

Settings settings_of(std::string policy) {
  LoadedSettings loaded = load_settings(std::move(policy), "policy");
  loaded.throw_errors();
  return std::move(loaded.settings);
}

Request post(std::string target, std::string_view body, const std::vector<Headers::Field>& headers) {
  Request request{"POST", std::move(target), {}, Payload::of(body)};
  for (const auto& [name, value] : headers) request.headers.add(name, value);
  return request;
}

Sidecar::Sidecar(const Settings& settings, TransportFactory transports, Store& store)
    : transports_(std::move(transports)) {
  shared.store = &store;
  reload(settings);
}

void Sidecar::reload(const Settings& settings) {
  router_ = std::make_shared<Router>(settings.routes, settings.access, settings.limits, shared, transports_);
}

Task<Reply> Sidecar::call(Request request, TimePoint leave_at) {
  Admission admission = router_->admit(request);
  const auto call = std::make_shared<Call>(std::move(request), std::move(admission), static_cast<Observer&>(*this));
  std::optional<Response> response;
  if (call->admission.refusal) response = refusal(call->dialect(), *call->admission.refusal);
  if (!response) response = co_await answer(*call, leave_at);

  Reply reply;
  if (response) {
    auto receiving = receive(*call, std::move(*response), reply);
    const bool done = co_await done_by(receiving, leave_at);
    if (done) receiving.result();
  }
  reply.took = call->elapsed();
  co_return reply;
}

void Sidecar::call_ended(Trace trace) {
  --calls_under_way;
  last_trace = std::move(trace);
}

}  // namespace backstop::test
