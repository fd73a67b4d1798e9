#pragma once

#include <string>
#include <variant>

#include "proxy/core/message.hpp"

namespace backstop {

/// A request's head, as its fields arrive.
class Http2Head {
 public:
  explicit Http2Head(std::size_t limit) : limit_(limit) {}

  /// Gives false once it is so far past the limit that it is not worth an answer.
  bool add(std::string_view name, std::string_view value);

  /// As HTTP/1.1 would have had it.
  std::variant<Request, Problem> request() &&;

 private:
  std::size_t limit_;
  std::size_t size_ = 0;
  MemoryLease lease_;
  Request request_;
  std::string lines_;
  std::string host_;
  std::string cookies_;
};

}  // namespace backstop
