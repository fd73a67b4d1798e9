#pragma once

#include "policies/dialects/answer_reader.hpp"
#include "policies/dialects/inner_error.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// The verdict on an answer with an error status.
Verdict judge_error(const Call& call, const Response& response);

/// Marks a 200 that has not left us as failed. It becomes the error answer that it should have been, unless the
/// application has to see it as it came.
void fail_answer(Call& call, Response& response, InnerError error);

/// Notes the usage and the stop reason of an attempt's answer.
void note_summary(Call& call, std::size_t attempt, const AnswerSummary& summary);

/// How an answer ends that is already on its way to the client. An error in it ends it as `if_failed`.
Progress judge_ending(Call& call, std::size_t attempt, const AnswerSummary& summary, Progress::Flow if_failed);

/// Has a response's stream judged so at its end. An abort can only show where no length was promised.
void judge_at_end(Call& call, Response& response, std::unique_ptr<AnswerReader> reader, Progress::Flow if_failed);

}  // namespace backstop
