// What the errors of real vendors mean. A new one is a row here, and a row in its test.

#include "policies/retry/known_errors.hpp"

#include <array>

#include "policies/route.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

using enum Fault;

/// It matches by any one of its codes, its words or its test.
struct KnownError {
  Meaning meaning;
  std::string_view codes;  // with commas between them, and * for any run of characters
  std::string_view words;  // of the message, with | between them; these count only under a 4xx, or no status
  bool (*test)(const VendorError&) = nullptr;
};

std::optional<long> number_after(std::string_view label, std::string_view message) {
  const auto at = message.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = message.substr(at + label.size());
  return parse_number<long>(rest.substr(0, rest.find_first_not_of("0123456789")));
}

/// The same words are only a throttle when the request would fit in the limit.
bool exceeds_the_whole_limit(const VendorError& error) {
  const auto requested = number_after("requested ", error.message);
  return error.message.starts_with("request too large") &&
         (!requested || requested > number_after("limit ", error.message));
}

/// Google shares its prose between these and passing errors, and gives even these a short retryDelay.
bool is_daily_or_zero_quota(const VendorError& error) {
  for (const JsonView failure : error.details("QuotaFailure")) {
    for (const auto& [unused, violation] : failure["violations"]) {
      if (contains(violation["quotaId"].text(), "PerDay") || violation["quotaValue"].label() == "0") return true;
    }
  }
  return std::ranges::any_of(error.details("ErrorInfo"), [](JsonView info) {
    return info["metadata"]["quota_limit_value"].label() == "0" ||
           contains(info["metadata"]["quota_limit"].text(), "PerDay");
  });
}

// clang-format off
/// These beat the status that they come under.
constexpr std::array lasting_errors{
  // OpenAI; the Codex endpoint; OpenAI and Groq
  KnownError{{quota, 429}, "insufficient_quota,credit_balance_exhausted,*_spend_limit_exceeded,organization_usage_limit_exceeded"},
  KnownError{{quota, 429}, "usage_limit_reached,usage_not_included"},
  KnownError{{quota, 429}, "", "", exceeds_the_whole_limit},
  // Anthropic
  KnownError{{quota, 429}, "*_spend_limit_reached", "credit balance is too low|reached your specified api usage limits"},
  // Gemini; Z.ai and Moonshot; Anthropic and OpenAI
  KnownError{{quota, 429}, "", "spending cap|prepayment credits", is_daily_or_zero_quota},
  KnownError{{quota, 429}, "1113,exceeded_current_quota_error"},
  KnownError{{quota, 402}, "billing_error,billing_hard_limit_reached,billing_not_active"},

  // xAI
  KnownError{{quota, 429}, "", "used all available credits"},
  // OpenAI; Azure; OpenRouter
  KnownError{{content_refusal, 400}, "*_policy,*policy_violation,invalid_prompt,moderation_blocked"},
  KnownError{{content_refusal, 400}, "content_filter,responsibleaipolicyviolation"},
  KnownError{{content_refusal, 403}, "", "your input was flagged"},

  // OpenAI, llama.cpp and Perplexity; Anthropic, vLLM, OpenRouter and xAI; Gemini
  KnownError{{context_length, 400}, "context_length_exceeded,exceed_context_size_error,too_many_prompt_tokens", "exceeds the context window"},
  KnownError{{context_length, 400}, "", "prompt is too long|exceed context limit|maximum context length|maximum prompt length"},
  KnownError{{context_length, 400}, "", "exceeds the maximum number of tokens"},

  // Gemini and xAI say the first with a 400, and OpenAI and Mistral the second.
  KnownError{{auth, 401}, "invalid_api_key,api_key_invalid", "incorrect api key"},
  KnownError{{not_found, 404}, "model_not_found,invalid_model"},

  // OpenAI's ResponseError
  KnownError{{bad_request, 400}, "invalid_image*,invalid_base64_image,image_parse_error,image_*too_large,image_too_small,image_file_not_found"},
  KnownError{{bad_request, 400}, "empty_image_file,unsupported_image_media_type,failed_to_download_image,data_residency_mismatch"},
};

/// Broad names, which count only inside a 200: some gateways put them under any status.
constexpr std::array errors_with_no_status{
  KnownError{{overload, 529}, "*overload*,slow_down,capacity_exceeded"},
  KnownError{{rate_limit, 429}, "*rate_limit*,*ratelimit*,too_many_requests,resource_exhausted,*quota*"},
  KnownError{{auth, 401}, "authentication_error,unauthenticated,unauthorized"},
  KnownError{{auth, 403}, "permission_error,permission_denied,forbidden"},
  KnownError{{not_found, 404}, "*not_found*"},
  KnownError{{bad_request, 413}, "request_too_large"},
  KnownError{{bad_request, 409}, "*conflict_error,*precondition_failed_error"},
  KnownError{{bad_request, 400}, "invalid*,badrequest*,bad_request,failed_precondition,out_of_range,*_user_error"},
  KnownError{{overload, 529}, "", "overloaded"},
  KnownError{{unavailable, 503}, "*unavailable*,insufficient_system_resource"},
  KnownError{{timeout, 504}, "*timeout*,deadline_exceeded"},
};
// clang-format on

constexpr std::array<Meaning, 8> status_meanings{{{auth, 401},
                                                  {auth, 403},
                                                  {not_found, 404},
                                                  {timeout, 408},
                                                  {rate_limit, 429},
                                                  {unavailable, 503},
                                                  {timeout, 504},
                                                  {overload, 529}}};

const KnownError* first_match(std::span<const KnownError> table, const VendorError& error, int status) {
  const auto has_code = [&](std::string_view pattern) {
    return std::ranges::any_of(error.codes, [&](const std::string& code) { return matches_glob(pattern, code); });
  };
  const auto has_words = [&](std::string_view words) { return status < 500 && contains(error.message, words); };
  const auto found = std::ranges::find_if(table, [&](const KnownError& known) {
    return std::ranges::any_of(split(known.codes, ','), has_code) ||
           std::ranges::any_of(split(known.words, '|'), has_words) || (known.test != nullptr && known.test(error));
  });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

Meaning meaning_of(int status) {
  const auto* known = std::ranges::find(status_meanings, status, &Meaning::status);
  return {known == status_meanings.end() ? Fault::none : known->fault, status, true};
}

Meaning meaning_of(const VendorError& error, int status) {
  const bool inside = status < 400;
  if (inside) status = error.status.value_or(0);
  if (const KnownError* known = first_match(lasting_errors, error, status)) {
    return {known->meaning.fault, status >= 400 && status < 500 ? status : known->meaning.status};
  }
  if (status == 402) return {quota, status};
  if (status == 498) return {overload, 529};     // Groq, out of capacity
  if (status == 499) return {unavailable, 503};  // Gemini, whose own work was cancelled
  if (status != 0) return meaning_of(status);
  const KnownError* known = first_match(errors_with_no_status, error, status);
  return known == nullptr ? Meaning{server_error, 500} : known->meaning;
}

}  // namespace backstop
