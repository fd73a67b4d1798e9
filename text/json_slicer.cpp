#include "text/json_slicer.hpp"

#include <utility>

#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_sliced_string = 512;
constexpr std::size_t deepest_slice = 256;
constexpr std::size_t largest_slice = std::size_t{512} * 1024;

}  // namespace

void JsonSlicer::add(std::string_view piece) {
  while (!piece.empty() && state_ < State::after) {
    std::size_t taken = 1;
    if (state_ == State::in_string) {
      taken = take_string(piece);
      token_end_ = offset_ + taken;
    } else if (static_cast<unsigned char>(piece.front()) > ' ') {
      take(piece.front());
      token_end_ = offset_ + 1;
    }
    piece.remove_prefix(taken);
    offset_ += taken;
  }
}

void JsonSlicer::take(char c) {
  if (state_ == State::before) {
    if (offset_ < 3 && c == "\xEF\xBB\xBF"[offset_]) return;
    state_ = c == '{' ? State::inside : State::after;
    if (c != '{') return;
  }
  if (closers_.size() == 1 && member_start_ == 0 && slice_.back() == ':') {
    member_key_ = JsonView(std::string_view(slice_).substr(item_start_)).text();
    member_start_ = offset_;
  }
  if (c == ',' || c == '}' || c == ']') {
    end_item(c);
  } else {
    slice_ += c;
  }
  if (c == '"') {
    if (closers_.size() == 1 && member_start_ == 0) key_start_ = offset_;
    state_ = State::in_string;
    string_room_ = longest_sliced_string;
  } else if (c == '{' || c == '[') {
    path_sizes_.push_back(path_.size());
    path_.append(slice_, std::exchange(item_start_, slice_.size()));
    closers_ += c == '{' ? '}' : ']';
  }
  if (closers_.size() > deepest_slice || slice_.size() > largest_slice) state_ = State::lost;
}

void JsonSlicer::end_item(char mark) {
  if (closers_.size() == 1 && member_start_ != 0) {
    on_member_(member_key_, key_start_, {member_start_, token_end_ - member_start_});
    member_start_ = 0;
  }
  if (mark == ',' && slice_.size() >= path_.size() + slice_size_) {
    on_slice_(slice_.append(closers_.rbegin(), closers_.rend()));
    slice_ = path_;
  } else {
    slice_ += mark;
  }
  item_start_ = slice_.size();
  if (mark == ',') return;
  closers_.pop_back();
  path_.resize(path_sizes_.back());
  path_sizes_.pop_back();
  if (!closers_.empty()) return;
  state_ = State::after;
  on_slice_(slice_);
}

std::size_t JsonSlicer::take_string(std::string_view text) {
  std::size_t end = 0;
  for (std::size_t from = escaped_ ? 1 : 0;; from = end + 1) {
    end = std::min(text.find('"', from), text.size());
    std::size_t backslashes = 0;
    while (from + backslashes < end && text[end - backslashes - 1] == '\\') ++backslashes;
    escaped_ = backslashes % 2 == 1;
    if (end == text.size() || !escaped_) break;
  }
  const auto kept = text.substr(0, std::min(end, string_room_));
  slice_ += kept;
  string_room_ -= kept.size();
  if (end == text.size()) return end;
  while (string_room_ == 0 && slice_.back() == '\\') slice_.pop_back();  // or it would escape the quote
  slice_ += '"';
  state_ = State::inside;
  return end + 1;
}

}  // namespace backstop
