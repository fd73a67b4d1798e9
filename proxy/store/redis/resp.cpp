#include "proxy/store/redis/resp.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "proxy/core/store.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_text = 16 * kib;
constexpr std::size_t deepest_reply = 8;

[[noreturn]] void fail_parsing() {
  throw std::runtime_error("the server does not speak Redis's protocol; if it expects TLS, use rediss://");
}

}  // namespace

std::string RedisCommand::encoded_start() const {
  std::string bytes = fmt::format("*{}\r\n", words.size() + (last_word ? 1 : 0));
  for (const std::string& word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return last_word ? bytes + fmt::format("${}\r\n", last_word->size()) : bytes;
}

std::optional<RedisReply> ReplyParser::take(std::string_view& input) {
  while (!input.empty()) {
    auto value = bulk_left_ > 0 ? take_bulk(input) : take_line(input);
    for (; value && !open_.empty(); open_.pop_back()) {
      auto& [array, length] = open_.back();
      array.elements.push_back(*std::exchange(value, std::nullopt));
      if (array.elements.size() < length) break;
      value = std::move(array);
    }
    if (value)
      return std::exchange(had_room_, true) ? std::move(value) : RedisReply{.error = std::string(no_room_for_answer)};
  }
  return std::nullopt;
}

std::optional<RedisReply> ReplyParser::take_line(std::string_view& input) {
  const bool ends = contains(input, "\n");
  text_ += before(std::exchange(input, after(input, '\n')), '\n');
  if (text_.size() > longest_text) fail_parsing();
  if (!ends) return std::nullopt;
  const std::string line = std::exchange(text_, {});
  if (line.size() < 2 || !line.ends_with('\r')) fail_parsing();
  std::string rest = line.substr(1, line.size() - 2);
  if (line.front() == '+' || line.front() == ':') return RedisReply{std::move(rest)};
  if (line.front() == '-') return RedisReply{.error = rest.empty() ? "ERR" : std::move(rest)};
  const auto length = parse_number<std::int32_t>(rest);
  if (!length || (line.front() != '$' && line.front() != '*') || open_.size() > deepest_reply) fail_parsing();
  if (*length < 0 || line == "*0\r") return RedisReply{};
  if (line.front() == '*') {
    open_.push_back({{}, static_cast<std::size_t>(*length)});
  } else {
    bulk_left_ = std::uint64_t{2} + *length;
    if (bulk_left_ > longest_text) long_text_ = std::make_shared<Spool>();
  }
  return std::nullopt;
}

std::optional<RedisReply> ReplyParser::take_bulk(std::string_view& input) {
  const auto taken = input.substr(0, bulk_left_);
  const auto piece = taken.substr(0, bulk_left_ - std::min<std::uint64_t>(bulk_left_, 2));
  input.remove_prefix(taken.size());
  bulk_left_ -= taken.size();
  if (long_text_) {
    had_room_ = had_room_ && long_text_->append(piece);
  } else {
    text_ += piece;
  }
  if (bulk_left_ > 0) return std::nullopt;
  return RedisReply{std::exchange(text_, {}), {}, std::exchange(long_text_, nullptr)};
}

}  // namespace backstop
