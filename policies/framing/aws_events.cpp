// A frame is its length, its headers' length, a CRC-32 of those two, the headers, the payload, and a CRC-32 of all
// before it. A header is a name with a byte of length before it, a byte of type, and a value. Numbers are big-endian.

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "policies/framing/framer.hpp"
#include "text/byte_size.hpp"
#include "text/json_view.hpp"

namespace backstop {
namespace {

constexpr std::size_t prelude_size = 12;
constexpr std::size_t checksum_size = 4;
constexpr std::size_t largest_frame_headers = 128 * kib;
constexpr std::size_t largest_frame_payload = 24 * mib;
constexpr char string_type = 7;
constexpr std::size_t has_own_length = 255;
constexpr std::array<std::size_t, 10> value_sizes{0, 0, 1, 2, 4, 8, has_own_length, has_own_length, 8, 16};  // by type

std::size_t big_endian_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8U | byte;
  return number;
}

std::string as_big_endian(std::size_t number, std::size_t width) {
  std::string bytes(width, '\0');
  for (; width > 0; number >>= 8U) bytes[--width] = static_cast<char>(number);
  return bytes;
}

std::string checksum_of(std::string_view bytes) {
  return as_big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), checksum_size);
}

bool ends_in_its_checksum(std::string_view bytes) {
  return bytes.ends_with(checksum_of(bytes.substr(0, bytes.size() - checksum_size)));
}

/// The headers that say what a frame is.
struct FrameHeaders {
  explicit FrameHeaders(std::string_view bytes) {
    const auto take = [&](std::size_t count) {
      is_malformed |= count > bytes.size();
      const auto taken = bytes.substr(0, count);
      bytes.remove_prefix(taken.size());
      return taken;
    };
    while (!bytes.empty() && !is_malformed) {
      const auto name = take(big_endian_in(take(1)));
      const std::size_t type = big_endian_in(take(1));
      is_malformed |= type >= value_sizes.size();
      const std::size_t size = is_malformed ? 0 : value_sizes.at(type);
      const auto value = take(size == has_own_length ? big_endian_in(take(2)) : size);
      if (name == ":message-type") is_failure = value != "event";
      if (name == ":event-type" || name == ":exception-type" || name == ":error-code") kind = value;
      if (name == ":error-message") message = value;
    }
  }

  std::string_view kind;
  std::string_view message;  // of an error, which has no payload
  bool is_failure = false;
  bool is_malformed = false;
};

std::string string_header(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", as_big_endian(name.size(), 1), name, string_type, as_big_endian(value.size(), 2),
                     value);
}

class AwsEventFramer final : public Framer {
 public:
  bool may_start(BodyStart start) const override { return start == BodyStart::other; }

  std::optional<Event> next(std::string_view unread) override {
    if (unread.size() < prelude_size) return std::nullopt;
    const std::size_t size = big_endian_in(unread.substr(0, 4));
    const std::size_t headers_size = big_endian_in(unread.substr(4, 4));
    const std::size_t overhead = prelude_size + headers_size + checksum_size;
    const bool is_in_bounds =
        headers_size <= largest_frame_headers && size >= overhead && size - overhead <= largest_frame_payload;
    if (!is_in_bounds || !ends_in_its_checksum(unread.substr(0, prelude_size))) return last(unread);
    if (unread.size() < size) return std::nullopt;

    const FrameHeaders headers(unread.substr(prelude_size, headers_size));
    if (headers.is_malformed || !ends_in_its_checksum(unread.substr(0, size))) return last(unread);
    std::string_view payload = unread.substr(prelude_size + headers_size, size - overhead);
    if (headers.is_failure && payload.empty())
      payload = error_ = fmt::format(R"({{"message":{}}})", json_quote(headers.message));
    return Event{.size = size, .name = headers.kind, .data = payload, .is_exception = headers.is_failure};
  }

  Event last(std::string_view bytes) override { return {.size = bytes.size(), .is_corrupt = true}; }

  std::string_view closing_of(std::string_view /*bytes*/) const override { return {}; }

  std::string write(std::string_view name, std::string_view data) const override {
    const std::string headers = string_header(":exception-type", name) +
                                string_header(":content-type", "application/json") +
                                string_header(":message-type", "exception");
    std::string frame = as_big_endian(prelude_size + headers.size() + data.size() + checksum_size, 4) +
                        as_big_endian(headers.size(), 4);
    frame.append(checksum_of(frame)).append(headers).append(data);
    return frame + checksum_of(frame);
  }

 private:
  std::string error_;
};

}  // namespace

std::unique_ptr<Framer> aws_event_framer() { return std::make_unique<AwsEventFramer>(); }

}  // namespace backstop
