#pragma once

#include "proxy/core/message.hpp"
#include "proxy/core/spool.hpp"

namespace backstop {

// An answer is stored as its encoded head, followed by its body. Stores hold these bytes across releases.
//
//   1 STATUS FLAGS GAVE_UP LENGTH REASON CRLF      "-" stands for an absent value
//   NAME: VALUE CRLF ...                           flags: i for inspected events, a for "may have acted"
//   CRLF

/// Leaves out Set-Cookie, which can hold a credential.
std::string encode_head(ResponseHead head);

struct DecodedHead {
  ResponseHead head;
  std::size_t size = 0;
};

/// Gives nothing unless `bytes` start with a whole head of a version that we know.
std::optional<DecodedHead> decode_head(std::string_view bytes);
std::optional<DecodedHead> decode_head(const Spool& bytes);

/// Of a whole answer that this process encoded.
Response decode_answer(std::string_view bytes);

}  // namespace backstop
