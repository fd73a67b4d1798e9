#pragma once

#include "proxy/core/message.hpp"

namespace backstop {

enum class Encoding { identity, gzip, other };

Encoding encoding_of(const Headers& headers);

/// Decodes a gzip body as it arrives.
std::unique_ptr<Body> gunzipped(std::unique_ptr<Body> body);

/// A whole answer's text, to look into. It is decoded into `buffer` if need be, and is empty if it cannot be.
std::string_view legible_body(const Response& response, std::string& buffer);

}  // namespace backstop
