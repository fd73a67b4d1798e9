#include "tests/support/scripted_vendor.hpp"

#include "proxy/async/loop.hpp"

namespace backstop::test {
namespace {

class ScriptedBody final : public Body {
 public:
  ScriptedBody(Script script, int& open_exchanges) : script_(std::move(script)), open_exchanges_(++open_exchanges) {}
  ~ScriptedBody() override { --open_exchanges_; }

  const Script& script() const { return script_; }

  Task<Progress> read(std::string& out) override {
    if (next_ < script_.pieces.size()) {
      if (!due_) due_ = now() + script_.pieces[next_].delay;  // kept, since a cancelled read must lose no time
      if (now() < *due_) co_await sleep_until(*due_);
      due_.reset();
      out += script_.pieces[next_++].bytes;
      co_return Progress{};
    }
    if (script_.ending == Script::Ending::stall) co_await sleep_until(never);
    co_return Progress{script_.ending == Script::Ending::clean ? Progress::end : Progress::cut};
  }

 private:
  Script script_;
  int& open_exchanges_;
  std::size_t next_ = 0;
  std::optional<TimePoint> due_;
};

class ScriptedTransport final : public Transport {
 public:
  ScriptedTransport(ScriptedVendor& vendor, std::string host) : vendor_(vendor), host_(std::move(host)) {}

  Task<Outcome> send(Exchange& exchange) override {
    auto body =
        std::make_unique<ScriptedBody>(vendor_.decide({now(), host_, exchange.request}), vendor_.open_exchanges);
    const Script& script = body->script();
    exchange.sent = !script.failure || script.failure == Cause::dropped || script.failure == Cause::bad_response;
    co_await sleep_for(script.delay);
    if (script.failure) co_return Failure{*script.failure, exchange.sent, "as scripted"};

    Response response;
    response.status = script.status;
    for (const auto& [name, value] : script.headers) response.headers.set(name, value);
    response.stream = std::move(body);
    co_return std::move(response);
  }

 private:
  ScriptedVendor& vendor_;
  std::string host_;
};

}  // namespace

Script Script::after(Duration time) && {
  delay = time;
  return std::move(*this);
}

Script Script::with(std::string name, std::string value) && {
  headers.emplace_back(std::move(name), std::move(value));
  return std::move(*this);
}

Script Script::then(Ending how) && {
  ending = how;
  return std::move(*this);
}

Script json(int status, std::string body) {
  return Script{.status = status, .pieces = {{0s, std::move(body)}}}.with("Content-Type", "application/json");
}

Script events(const std::vector<std::string>& pieces, Duration gap) {
  Script script;
  for (const std::string& piece : pieces) script.pieces.push_back({gap, piece});
  return std::move(script).with("Content-Type", "text/event-stream");
}

Script failing(Cause cause) { return {.failure = cause}; }

std::string Seen::body() const {
  std::string bytes;
  if (request.body) bytes = request.body->text_at({0, request.body->size()});
  return bytes;
}

TransportFactory ScriptedVendor::transports() {
  return
      [this](const Upstream& upstream) { return std::make_shared<ScriptedTransport>(*this, upstream.endpoint.host); };
}

void ScriptedVendor::play(std::deque<Script> scripts) {
  decide = [this, scripts = std::move(scripts)](const Seen& request) mutable {
    seen.push_back(request);
    Script script = scripts.front();
    if (scripts.size() > 1) scripts.pop_front();
    return script;
  };
}

}  // namespace backstop::test
