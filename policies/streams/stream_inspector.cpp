#include "policies/streams/stream_inspector.hpp"

#include <utility>

#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool is_whole_json(std::string_view text) {
  const JsonView json(text);
  return (json.is_object() || json.is_array()) && !json.raw().empty();
}

/// Of the events that we do not know, one that names itself is some note beside the answer, unless it is a delta.
bool may_hold_output(const Event& unknown) {
  const JsonView data(unknown.data);
  const auto name = unknown.name.empty() ? data["type"].text() : unknown.name;
  return name.empty() || mentions(name, {"delta"}) || data["delta"].is_set();
}

class EventReader final : public AnswerReader {
 public:
  explicit EventReader(const StreamGrammar& grammar) : inspector_(grammar) {}

  void add(std::string_view piece) override {
    std::string events;
    if (!inspector_.break_inside()) inspector_.take_events(unread_ += piece, events);
  }

  AnswerSummary summary() override { return inspector_.summary(); }

 private:
  StreamInspector inspector_;
  std::string unread_;
};

}  // namespace

std::unique_ptr<AnswerReader> event_reader(const StreamGrammar& grammar) {
  return std::make_unique<EventReader>(grammar);
}

bool StreamInspector::take_events(std::string& unread, std::string& out) {
  bool active = false;
  std::size_t taken = 0;
  while (!break_inside()) {
    const auto rest = std::string_view(unread).substr(taken);
    if (form_ == Form::undecided) form_ = form_of(rest);
    if (form_ == Form::other) {
      has_content_ = true;
      out += rest;
      unread.clear();
      return true;
    }
    if (form_ == Form::undecided && grammar_->is_binary()) break;  // no frame starts with blanks, but other bodies may
    const auto event = framer_->next(rest);
    is_corrupt_ = event && event->is_corrupt;
    if (!event || is_corrupt_) break;
    // Or the events after a huge one would make `out` grow, which is a third copy of it.
    if (event->size > 1 * mib) out.reserve(out.size() + rest.size() + 1 * mib);
    if (take(*event, rest.substr(0, event->size), out) != EventKind::ping) active = true;
    taken += event->size;
  }
  unread.erase(0, taken);
  return active;
}

void StreamInspector::take_last_event(std::string& unread, std::string& out) {
  if (break_inside()) return;
  const Event event = framer_->last(unread);
  if (event.is_corrupt) return;  // half a frame is of use to no client
  const bool complete = trim(event.data) == "[DONE]" || is_whole_json(event.data) || is_whole_json(unread);
  const bool is_padding = trim(unread).empty() || unread.starts_with(':');
  const bool had_failed = error_.has_value();

  std::string last;
  if (complete) take(event, unread, last);
  if (break_inside()) return;
  if (error_ && !had_failed && error_->form != InnerError::Form::fumbled) {
    error_->form = InnerError::Form::silent;  // an SDK may never see an event that is not closed
    unread.clear();
  } else if (!error_ || error_->form == InnerError::Form::fumbled) {
    if (saw_final_ || is_foreign() || (is_whole() && (complete || is_padding))) {
      const bool is_open_event = complete && !is_foreign() && !event.data.empty();
      out += unread;
      if (is_open_event) out += framer_->closing_of(unread);
      unread.clear();
    }
  }
}

void StreamInspector::raise_error(std::string& out) {
  if (!error_ || error_->form == InnerError::Form::raises || error_->form == InnerError::Form::fumbled) return;
  out += grammar_->error_event(error_->body);
  error_->form = InnerError::Form::raises;
}

bool StreamInspector::is_whole() const {
  return saw_final_ || state_.may_end_anywhere ||
         (state_.choices_begun.count() >= std::max<std::size_t>(choices_, 1) &&
          state_.choices_begun == state_.choices_finished);
}

/// Bytes that cannot be this kind of stream are none of our business, such as a web page or another protocol.
StreamInspector::Form StreamInspector::form_of(std::string_view start) const {
  const BodyStart begun = start_of(start);
  if (begun == BodyStart::undecided) return Form::undecided;
  return framer_->may_start(begun) ? Form::expected : Form::other;
}

EventKind StreamInspector::take(Event event, std::string_view bytes, std::string& out) {
  // JSON outside any event is the error of a vendor that failed mid-stream, or a plain answer under the wrong type.
  const bool is_bare = event.data.empty() && !grammar_->is_binary() && is_whole_json(bytes);
  const JsonView bare = is_bare ? JsonView(bytes) : JsonView();
  const JsonView bare_error = (bare.is_array() ? bare.front() : bare)["error"];
  auto kind = EventKind::unknown;
  if (event.is_error_field || (is_bare && reports_error(bare_error))) {
    kind = state_.fail(is_bare ? as_error_body(bare_error) : error_body_of(event.data), InnerError::Form::silent);
  } else if (!is_bare) {
    const bool is_filler = event.name == "ping" || (event.data.empty() && event.name.empty());
    kind = is_filler ? EventKind::ping : grammar_->read(event, state_);
  }
  if (break_inside()) return kind;
  note(kind);
  if (kind == EventKind::unknown && may_hold_output(event)) has_content_ = true;

  if (!is_bare || kind != EventKind::error) out += bytes;
  if (error_ && error_->form == InnerError::Form::silent) raise_error(out);
  return kind;
}

void StreamInspector::note(EventKind kind) {
  if (auto error = std::exchange(state_.error, std::nullopt)) {
    if (!error_) failed_before_content_ = !has_content_;
    const bool says_more =
        !error_ || error_->form == InnerError::Form::vague || error_->form == InnerError::Form::fumbled;
    if (says_more) error_ = std::move(error);
  }
  has_content_ |= kind == EventKind::content || kind == EventKind::final;
  saw_final_ |= kind == EventKind::final;
  saw_unknown_ |= kind == EventKind::unknown;
  saw_known_ |= kind != EventKind::unknown && kind != EventKind::ping;
}

}  // namespace backstop
