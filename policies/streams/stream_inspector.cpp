#include "policies/streams/stream_inspector.hpp"

#include <utility>

#include "policies/text/strings.hpp"

namespace backstop {

namespace {

bool is_whole_object(std::string_view text) {
  const JsonView json(text);
  return json.is_object() && !json.raw().empty();
}

}  // namespace

bool StreamInspector::take_events(std::string& unread, std::string& out) {
  bool active = false;
  std::size_t taken = 0;
  while (const auto event = framer_.next(std::string_view(unread).substr(taken))) {
    const auto bytes = std::string_view(unread).substr(taken, event->size);
    const bool is_bare = event->data.empty() && is_whole_object(bytes);
    if ((is_bare ? read_bare_json(bytes) : read(*event)) != EventKind::ping) active = true;
    taken += event->size;
  }
  if (out.empty() && taken == unread.size()) {
    out.swap(unread);
  } else {
    out.append(unread, 0, taken);
    unread.erase(0, taken);
  }
  return active;
}

void StreamInspector::take_last_event(std::string& unread, std::string& out) {
  const SseEvent event = framer_.parse(unread);
  const bool complete = trim(event.data) == "[DONE]" || is_whole_object(event.data);
  const bool is_padding = trim(unread).empty() || (unread.starts_with(':') && event.data.empty());
  if (event.data.empty() && is_whole_object(unread)) {
    read_bare_json(unread);
  } else if (complete) {
    read(event);
    if (error_ && !saw_final_) error_->raises = false;  // an SDK may never see an event that is not closed
  }
  if (saw_final_ || is_foreign() || (is_whole() && (complete || is_padding))) out += std::exchange(unread, {});
}

bool StreamInspector::is_whole() const {
  return saw_final_ || (!error_ && state_.choices_begun.count() >= std::max<std::size_t>(choices_, 1) &&
                        state_.choices_begun == state_.choices_finished);
}

/// JSON outside any event: the error of a vendor that failed mid-stream, or a plain answer under the wrong type.
EventKind StreamInspector::read_bare_json(std::string_view json) {
  if (!JsonView(json)["error"].is_object()) {
    has_content_ = saw_unknown_ = true;
    return EventKind::unknown;
  }
  const bool is_first = !error_;
  const EventKind kind = read({.data = trim(json)});
  if (is_first && error_) error_->raises = false;
  return kind;
}

EventKind StreamInspector::read(const SseEvent& event) {
  if (event.name == "ping" || (event.data.empty() && event.name.empty())) return EventKind::ping;
  const EventKind kind = grammar_->read(event, state_);
  if (state_.error && !error_) {
    error_ = std::move(state_.error);
    failed_before_content_ = !has_content_;
  }
  state_.error.reset();
  has_content_ |= kind == EventKind::content || kind == EventKind::final || kind == EventKind::unknown;
  saw_final_ |= kind == EventKind::final;
  saw_unknown_ |= kind == EventKind::unknown;
  saw_known_ |= kind != EventKind::unknown && kind != EventKind::ping;
  return kind;
}

}  // namespace backstop
