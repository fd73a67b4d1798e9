#include "policies/streams/generic_stream.hpp"

#include <algorithm>
#include <utility>

#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_kept_event = 16 * kib;

}  // namespace

GenericStream::GenericStream(Json json, bool is_inference) : json_(json) {
  if (is_inference) ends_.emplace();
}

void GenericStream::add(std::string_view piece) {
  if (ends_) ends_->add(piece);
  if (form_ == Form::other) return;
  if (form_ == Form::one_document) return nesting_.add(piece);

  unread_ += unread_.empty() && form_ == Form::undecided ? trim_start(piece) : piece;
  if (form_ == Form::undecided) form_ = form_of(start_of(unread_));
  if (form_ == Form::events || form_ == Form::lines) return take_events();
  if (form_ == Form::one_document) nesting_.add(unread_);
  if (form_ != Form::undecided) std::string().swap(unread_);
}

GenericStream::Form GenericStream::form_of(BodyStart start) const {
  if (start == BodyStart::undecided && unread_.size() < longest_kept_event) return Form::undecided;
  if (start == BodyStart::events) return Form::events;
  if (start == BodyStart::object && json_ == Json::lines) return Form::lines;
  const bool is_json = start == BodyStart::object || start == BodyStart::array;
  return is_json && json_ == Json::one_document ? Form::one_document : Form::other;
}

void GenericStream::take_events() {
  if (!framer_) framer_ = new_framer();
  std::string_view rest = unread_;
  while (const auto event = framer_->next(rest)) {
    if (!std::exchange(is_in_long_event_, false)) ending_.note(*event, true);
    rest.remove_prefix(event->size);
  }
  unread_.erase(0, unread_.size() - rest.size());
  if (unread_.size() > longest_kept_event) skip_long_event();
  if (unread_.capacity() > 2 * longest_kept_event) unread_.shrink_to_fit();
}

/// Keeps only what the framer needs to find the event's end: that a line has begun, and how it ended if it has.
void GenericStream::skip_long_event() {
  const std::size_t start_of_news = is_in_long_event_ ? 1 : 0;
  if (!std::exchange(is_in_long_event_, true)) {
    const Event start = framer_->last(unread_);
    ending_.note(start, false);
    long_event_is_json_ = JsonView(start.data).is_object();
    nesting_ = {};
  }
  const std::size_t line_end = unread_.find_last_not_of("\r\n") + 1;
  nesting_.add(std::string_view(unread_).substr(0, line_end).substr(std::min(line_end, start_of_news)));
  unread_.replace(0, line_end, " ");
  framer_ = new_framer();
}

AnswerSummary GenericStream::summary() {
  AnswerSummary summary;
  if (form_ == Form::one_document) {
    summary.is_cut = nesting_.is_open();
  } else if (is_in_long_event_) {
    nesting_.add(std::string_view(unread_).substr(1));
    summary.is_cut = long_event_is_json_ && nesting_.is_open();
  } else if (form_ == Form::events || form_ == Form::lines) {
    const Event unclosed = framer_->last(unread_);
    const JsonView data(unclosed.data);
    summary.is_cut = data.is_object() && data.raw().empty();
    ending_.note(unclosed, true);
  }
  summary.is_cut = summary.is_cut || ending_.is_missing();
  if (!ends_) return summary;

  if (json_ == Json::one_document && form_ != Form::one_document && form_ != Form::events) summary.is_cut = true;
  summary.usage = ends_->usage();
  if (const JsonView error = ends_->closing_error(); error.exists()) summary.error = {as_error_body(error)};
  return summary;
}

}  // namespace backstop
