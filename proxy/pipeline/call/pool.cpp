// Chooses the members that a call may go to, and remembers what the next one must find again.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "policies/targets/affinity.hpp"
#include "proxy/core/header_test.hpp"
#include "proxy/pipeline/attempt/pick.hpp"
#include "proxy/pipeline/chain.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::uint64_t largest_conversation = 64 * mib;  // whose opening is looked for

std::optional<std::uint64_t> conversation_of(const Call& call) {
  const Request& request = call.request;
  if (call.operation().work != Work::generation || !request.body) return std::nullopt;
  thread_local HeaderTest names_session(is_session_header);
  std::string_view session;
  for (std::size_t i = 0; i < request.headers.size() && session.empty(); ++i) {
    if (names_session(request.headers[i].name)) session = request.headers[i].value;
  }
  std::optional<std::uint64_t> conversation;
  request.body->inspect([&](std::string_view body) {
    conversation = conversation_in(body.size() > largest_conversation ? "" : body, session);
  });
  return conversation;
}

/// Of a plain answer, or of the start of a stream.
std::string_view id_in(std::string_view answer) {
  if (JsonView(answer).is_object()) return JsonView(answer)["id"].text();
  const auto key = answer.find(R"("id")");
  return key == std::string_view::npos ? std::string_view{} : JsonView(after(answer.substr(key), ':')).text();
}

/// Shows a stream's first bytes.
class PeekedBody final : public Body {
 public:
  PeekedBody(std::unique_ptr<Body> inner, std::function<void(std::string_view)> show)
      : inner_(std::move(inner)), show_(std::move(show)) {}

  Task<Progress> read(std::string& out) override { return show_ ? read_first(out) : inner_->read(out); }

 private:
  Task<Progress> read_first(std::string& out) {
    const Progress progress = co_await inner_->read(out);
    std::exchange(show_, nullptr)(out);
    co_return progress;
  }

  std::unique_ptr<Body> inner_;
  std::function<void(std::string_view)> show_;
};

Response no_target_for(Call& call) {
  std::vector<std::string> reasons;
  for (const std::size_t index : call.admission.rule->targets) {
    const std::string why = why_passed_over(call.target(index), call);
    reasons.push_back(fmt::format("{} {}", call.target(index).label,
                                  why.empty() ? "is only a fallback, and this call may not fall back" : why));
  }
  call.trace.error = fmt::format("no target can take this call: {}", fmt::join(reasons, "; "));
  return refusal(call.dialect(), {400, "no_target", call.trace.error});
}

class PoolLayer final : public Handler {
 public:
  PoolLayer(HandlerPtr next, const Route& route, PoolMemory& memory)
      : next_(std::move(next)), salt_(hash_(route.name)), memory_(memory) {}

  Task<Response> handle(Call& call) override {
    const std::optional<StoredObject> object = call.facts.stored_object();
    const std::optional<std::uint64_t> conversation = conversation_of(call);
    set_course(call, object, conversation);
    if (call.course.members.empty() && lineup_of(call).empty()) co_return no_target_for(call);

    auto box = co_await next_->handle(call).boxed();
    Response& response = *box;
    const Target& answered = call.target(response.target);
    if (response.gave_up || !answered.is_member()) co_return std::move(box);

    const bool is_kept = call.operation().is_kept;
    if (object) remember(object->id, answered.id);
    if (conversation && (is_kept || response.target != call.course.members.front()))
      memory_.remember(*conversation ^ salt_, answered.id);
    const auto note_id = [this, member = answered.id](std::string_view answer) { remember(id_in(answer), member); };
    if (is_kept && !response.stream) note_id(response.body);
    if (is_kept && response.stream) response.stream = std::make_unique<PeekedBody>(std::move(response.stream), note_id);
    co_return std::move(box);
  }

 private:
  void set_course(Call& call, const std::optional<StoredObject>& object, std::optional<std::uint64_t> conversation) {
    Course& course = call.course;
    for (const std::size_t index : call.admission.rule->targets) {
      if (call.target(index).is_member() && why_passed_over(call.target(index), call).empty())
        course.members.push_back(index);
    }
    if (course.members.empty()) return;

    if (object && bring_to_front(call, hash_(object->id))) return course.members.resize(1);
    if (object) {
      course.bond = Bond::seeking;
      if (object->is_output && conversation) bring_to_front(call, *conversation);
    } else if (call.operation().is_inference() && call.repeatable()) {
      course.bond = Bond::none;
      rank_members(course.members, call.route().targets, conversation ? *conversation : Loop::current().random_bits());
      if (conversation) bring_to_front(call, *conversation);
    } else if (!may_change_account(call)) {
      course.members.resize(1);
    }
  }

  /// Gives whether a member is remembered under this key.
  bool bring_to_front(Call& call, std::uint64_t key) {
    std::vector<std::size_t>& members = call.course.members;
    const auto id = memory_.recall(key ^ salt_);
    const auto found = std::ranges::find_if(members, [&](std::size_t member) { return call.target(member).id == id; });
    if (found != members.end()) std::rotate(members.begin(), found, found + 1);
    return found != members.end();
  }

  void remember(std::string_view object, std::uint64_t member) {
    if (!object.empty()) memory_.remember(hash_(object) ^ salt_, member);
  }

  HandlerPtr next_;
  std::hash<std::string_view> hash_;
  std::uint64_t salt_;
  PoolMemory& memory_;
};

}  // namespace

HandlerPtr pool_layer(HandlerPtr next, const Route& route, PoolMemory& memory) {
  return std::make_unique<PoolLayer>(std::move(next), route, memory);
}

}  // namespace backstop
