#include "proxy/core/message.hpp"

#include <fmt/format.h>

#include "policies/dialects/dialect.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {

bool ResponseHead::has_media_type(std::string_view type) const {
  return iequals(trim(before(headers.get("content-type"), ';')), type);
}

void Response::set_error(std::string json) {
  stream.reset();
  body = std::move(json);
  headers.remove("content-encoding");
  headers.set("Content-Type", "application/json");
  const auto type = JsonView(body)["__type"].text();
  if (!type.empty() && !headers.find(aws_error_header)) headers.add(aws_error_header, printable(type));
}

Response error_response(const Dialect& dialect, const Problem& problem, GaveUp reason) {
  Response response;
  response.status = problem.status;
  response.set_error(dialect.error_body({problem.status, problem.code, fmt::format("Backstop: {}", problem.message)}));
  response.gave_up = {reason};
  response.own_error = problem.code;
  return response;
}

Response refusal(const Dialect& dialect, const Problem& problem, GaveUp reason) {
  Response response = error_response(dialect, problem, reason);
  response.gave_up->stops_client = true;
  response.refused_by_us = true;
  return response;
}

Verdict verdict_of(const Outcome& outcome) {
  const auto* failure = std::get_if<Failure>(&outcome);
  return failure == nullptr ? std::get<Response>(outcome).verdict : judge(failure->cause, failure->sent, failure->hold);
}

Problem problem_of(const Failure& failure) {
  return {status_of(failure.cause), name_of(failure.cause), failure.detail};
}

}  // namespace backstop
