#pragma once

#include "policies/dialects/request_survey.hpp"
#include "proxy/core/payload.hpp"

namespace backstop {

/// Reads a whole inference request in turns, so that other calls go on.
inline Task<RequestFacts> survey(const Payload& body) {
  constexpr std::uint64_t bytes_per_turn = 128 * kib;
  RequestSurvey reader;
  for (std::uint64_t offset = 0; offset < body.size();) {
    if (offset > 0) co_await sleep_for(0s);
    std::string buffer;
    for (const std::uint64_t end = std::min(body.size(), offset + bytes_per_turn); offset < end;) {
      const auto piece = body.read(offset, buffer).substr(0, end - offset);
      reader.add(piece);
      offset += piece.size();
    }
  }
  co_return reader.facts();
}

}  // namespace backstop
