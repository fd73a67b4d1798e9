#include "policies/retry/known_errors.hpp"

#include <array>

#include "policies/route.hpp"
#include "policies/vendors/tables.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

using enum Fault;

/// Of two that fit one error, the earlier counts.
constexpr std::array lasting_faults{quota, content_refusal, context_length, auth, not_found, bad_request};

// clang-format off
/// Broad names, which count only inside a 200: some gateways put them under any status.
constexpr std::array errors_with_no_status{
  KnownError{{overload, 529}, "*overload*,slow_down,capacity_exceeded"},
  KnownError{{rate_limit, 429}, "*rate_limit*,*ratelimit*,too_many_requests,resource_exhausted,*quota*,throttl*,modelnotready*"},
  KnownError{{auth, 401}, "authentication_error,unauthenticated,unauthorized"},
  KnownError{{auth, 403}, "permission_error,permission_denied,forbidden"},
  KnownError{{not_found, 404}, "*not_found*"},
  KnownError{{bad_request, 413}, "request_too_large"},
  KnownError{{bad_request, 409}, "*conflict_error,*precondition_failed_error"},
  KnownError{{bad_request, 400}, "invalid*,badrequest*,bad_request,failed_precondition,out_of_range,*_user_error"},
  KnownError{{overload, 529}, "", "overloaded"},
  KnownError{{unavailable, 503}, "*unavailable*,insufficient_system_resource"},
  KnownError{{timeout, 408}, "modeltimeoutexception"},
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

bool fits(const KnownError& known, const VendorError& error, int status) {
  const auto has_code = [&](std::string_view pattern) { return error.has_code(pattern); };
  const auto has_words = [&](std::string_view words) { return status < 500 && contains(error.message, words); };
  return std::ranges::any_of(split(known.codes, ','), has_code) ||
         std::ranges::any_of(split(known.words, '|'), has_words) || (known.test != nullptr && known.test(error));
}

const KnownError* lasting_error(const VendorError& error, int status) {
  for (const Fault fault : lasting_faults) {
    for (const VendorTables* vendor : all_vendor_tables) {
      for (const KnownError& known : vendor->lasting_errors) {
        if (known.meaning.fault == fault && fits(known, error, status)) return &known;
      }
    }
  }
  return nullptr;
}

}  // namespace

Meaning meaning_of(int status) {
  const auto* known = std::ranges::find(status_meanings, status, &Meaning::status);
  return {known == status_meanings.end() ? Fault::none : known->fault, status, true};
}

Meaning meaning_of(const VendorError& error, int status) {
  const bool inside = status < 400;
  if (inside) status = error.status.value_or(0);
  if (error.has_code("model*errorexception")) {  // Bedrock passes on the model's own
    const auto original = parse_number<int>(error.fields["originalStatusCode"].label());
    status = original >= 400 && original < 600 ? *original : 503;
  }
  if (const KnownError* known = lasting_error(error, status)) {
    return {known->meaning.fault, status >= 400 && status < 500 ? status : known->meaning.status};
  }
  if (status == 402) return {quota, status};
  if (status == 498) return {overload, 529};     // Groq, out of capacity
  if (status == 499) return {unavailable, 503};  // Gemini, whose own work was cancelled
  if (status != 0) return meaning_of(status);
  for (const KnownError& known : errors_with_no_status) {
    if (fits(known, error, status)) return known.meaning;
  }
  return {server_error, 500};
}

}  // namespace backstop
