// The readers of plain answers and generic streams take any bytes, and their verdict does not depend on the split.
#include <tuple>

#include "policies/dialects/plain_answer.hpp"
#include "policies/streams/generic_stream.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace backstop::test {
namespace {

auto verdict_on(AnswerReader&& reader, std::string_view bytes, std::size_t piece_size) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) reader.add(bytes.substr(at, piece_size));
  const AnswerSummary summary = reader.summary();
  return std::tuple{summary.is_cut, summary.error.has_value(), summary.stop_reason};
}

}  // namespace

void fuzz(std::string_view input) {
  using Json = GenericStream::Json;
  const std::size_t piece_size = take_piece_size(input);
  for (const Json json : {Json::unknown, Json::lines, Json::one_document}) {
    require(verdict_on(GenericStream(json, false), input, input.size()) ==
            verdict_on(GenericStream(json, false), input, piece_size));
  }
  require(verdict_on(std::move(*plain_answer_reader(openai_dialect())), input, input.size()) ==
          verdict_on(std::move(*plain_answer_reader(openai_dialect())), input, piece_size));
}

}  // namespace backstop::test
