// Any error is judged, and what is kept of it for the log is a short name. Any answer's ends give a sane usage.

#include "policies/dialects/answer_ends.hpp"
#include "policies/retry/verdict.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void fuzz(std::string_view input) {
  for (const int status : {200, 400, 429, 500}) {
    const Verdict verdict = judge({status, input}, {}, WallTime{1'800'000'000s});
    require(verdict.failed() && verdict.status >= 400 && verdict.status < 600);
    require(printable(verdict.code, 64) == verdict.code && !contains(verdict.code, " "));
  }
  AnswerEnds ends;
  ends.add(input);
  const Usage usage = ends.usage().value_or(Usage{});
  require(usage.input >= 0 && usage.output >= 0 && contains(input, ends.closing_error().raw()));
}

}  // namespace backstop::test
