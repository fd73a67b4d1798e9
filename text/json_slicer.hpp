#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/text_edit.hpp"

namespace backstop {

/// Cuts a JSON object of any size, as it comes in pieces, into small objects. Each value is in one of them, under the
/// same keys and arrays as before, so what looks for a value by its path can look at one slice at a time.
/// A long string keeps only its start.
class JsonSlicer {
 public:
  using OnSlice = std::function<void(std::string_view slice)>;
  /// Is told where each member of the outermost object starts, and has its value.
  using OnMember = std::function<void(std::string_view key, std::uint64_t start, TextPlace value)>;

  JsonSlicer(OnSlice on_slice, OnMember on_member, std::size_t slice_size = std::size_t{64} * 1024)
      : on_slice_(std::move(on_slice)), on_member_(std::move(on_member)), slice_size_(slice_size) {}

  void add(std::string_view piece);

  /// Whether the object has begun, and not ended.
  bool is_inside() const { return state_ == State::inside || state_ == State::in_string; }

  /// Whether it gave up inside the object, which is nested too deeply or malformed.
  bool is_lost() const { return state_ == State::lost; }

 private:
  enum class State { before, inside, in_string, after, lost };

  void take(char c);
  std::size_t take_string(std::string_view text);
  void end_item(char mark);

  OnSlice on_slice_;
  OnMember on_member_;
  std::size_t slice_size_;
  State state_ = State::before;
  std::string slice_;
  std::string path_;                     // reopens what is open, as in {"messages":[{
  std::string closers_;                  // the outermost first
  std::vector<std::size_t> path_sizes_;  // before each opening
  std::size_t item_start_ = 0;           // in slice_
  std::size_t string_room_ = 0;
  bool escaped_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t token_end_ = 0;
  std::string member_key_;
  std::uint64_t key_start_ = 0;
  std::uint64_t member_start_ = 0;  // 0 until its value begins
};

}  // namespace backstop
