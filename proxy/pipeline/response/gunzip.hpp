#pragma once

#include "policies/dialects/answer_reader.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

enum class Encoding { identity, gzip, other };

Encoding encoding_of(const Headers& headers);

/// A reader that decodes what it is given for `reader`. What cannot be decoded reads as a success.
std::unique_ptr<AnswerReader> decoding(Encoding encoding, std::unique_ptr<AnswerReader> reader);

/// Has a response's gzipped stream decoded as it arrives.
void gunzip(Response& response);

/// A whole answer's text, to look into. It is decoded into `buffer` if need be, and is empty if it cannot be.
std::string_view legible_body(const Response& response, std::string& buffer);

}  // namespace backstop
