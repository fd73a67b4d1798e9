#pragma once

#include <bitset>

#include "policies/requests/request_survey.hpp"
#include "proxy/core/admission.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// Reads a whole inference request in turns, so that other calls go on.
Task<SurveyedBody> survey(const Payload& body);

/// What a request asks for. Its body is read only as far as a question needs, and once.
class RequestFacts {
 public:
  RequestFacts(const Request& request, const Admission& admission) : request_(request), admission_(admission) {}

  /// Whether any fact lies in the body.
  bool needs_body() const { return admission_.operation.is_inference() || admission_.operation.stream != nullptr; }

  /// Whether the body is too large to look into on demand. read_whole_body() must then come before any question.
  bool has_large_body() const;
  Task<> read_whole_body();

  /// Ready for a log.
  const std::string& model();
  TextPlace place_of_model() { return knowing(Topic::model).model_place; }
  bool is_repeatable();
  bool asks_for_stream();
  std::size_t choices();
  /// A hash of the tier of service that it asks for, which has limits of its own. 0 for the usual one.
  std::size_t tier();
  /// In tokens, of all its choices together.
  std::optional<std::int64_t> most_output();

  /// Something that it refers to, and that only one account holds.
  std::optional<StoredObject> stored_object();

  const std::vector<std::string_view>& fields_ignored_by_anthropic() {
    return knowing(Topic::ignored_feature).ignored_by_anthropic;
  }

 private:
  using Topic = BodyFacts::Topic;

  const BodyFacts& knowing(Topic topic);

  const Request& request_;
  const Admission& admission_;
  BodyFacts body_;
  std::bitset<BodyFacts::topics.size()> known_;
  std::optional<std::string> model_;
  std::optional<bool> is_repeatable_;
};

}  // namespace backstop
