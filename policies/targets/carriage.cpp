#include "policies/targets/carriage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "policies/retry/vendor_error.hpp"
#include "policies/targets/regions.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool generates(const Operation& operation) { return operation.work == Work::generation || operation.stream != nullptr; }

/// With a * in `name`, what the pattern's own stood for.
std::string mapped_model(std::string_view pattern, std::string_view name, std::string_view model) {
  if (!contains(name, "*")) return std::string(name);
  model.remove_prefix(before(pattern, '*').size());
  model.remove_suffix(after(pattern, '*').size());
  return fmt::format("{}{}{}", before(name, '*'), model, after(name, '*'));
}

/// Another model's vector, score or count would be wrong with no sign of it. So may a fallback's answer on an endpoint
/// where we cannot see the model.
bool could_answer_as_another_model(const Target& target, const Errand& errand) {
  if (generates(errand.operation)) return false;
  const bool hides_model = target.is_fallback() && errand.method != "GET" && errand.model.empty();
  if (!target.models.empty()) return hides_model;
  return !target.model.empty() &&
         (hides_model || errand.operation.is_inference() || (target.is_fallback() && !errand.model.empty()));
}

/// Leaves the members that `is_dropped` out, and puts `added` first. All other bytes stay.
template <class Predicate>
std::vector<TextEdit> member_edits(const std::vector<MemberPlace>& members, Predicate is_dropped, std::string added) {
  if (members.empty()) return {};
  const auto first_kept = std::ranges::find_if_not(members, is_dropped);
  const std::uint64_t start = members.front().start;
  const std::uint64_t end = first_kept == members.end() ? members.back().value.end() : first_kept->start;
  if (first_kept != members.end() && !added.empty()) added += ',';
  std::vector<TextEdit> edits{{{start, end - start}, std::move(added)}};
  for (auto member = first_kept; member != members.end(); ++member) {
    if (!is_dropped(*member)) continue;
    const std::uint64_t from = std::prev(member)->value.end();
    edits.push_back({{from, member->value.end() - from}, ""});
  }
  return edits;
}

}  // namespace

Carriage carriage_to(const Target& target, const Dialect& dialect, std::string_view path) {
  const Dialect* there = target.dialect;
  if (there == &dialect || there == &generic_dialect() || &dialect == &generic_dialect()) return Carriage::as_is;
  if (there == &vertex_dialect() && !segment_after(path, "/projects/").empty()) return Carriage::as_is;
  if (ends_with_any(path, {"/chat/completions"}))
    return there->is_cloud() ? Carriage::none : Carriage::to_chat_endpoint;
  if (!ends_with_any(path, {"/v1/messages"}) && path != "/messages") return Carriage::none;
  if (there == &bedrock_dialect()) return Carriage::to_bedrock;
  if (there == &vertex_dialect()) return Carriage::to_vertex;
  return there == &anthropic_dialect() ? Carriage::to_messages_endpoint : Carriage::none;
}

std::optional<std::string> model_at(const Target& target, const Errand& errand) {
  if (!target.model.empty() && generates(errand.operation)) return target.model;
  if (target.models.empty() || (errand.model.empty() && !errand.operation.is_inference()))
    return std::string(errand.model);
  for (const auto& [pattern, name] : target.models) {
    if (!matches_glob(pattern, errand.model)) continue;
    std::string mapped = mapped_model(pattern, name, errand.model);
    return is_model_name(mapped) ? std::optional{std::move(mapped)} : std::nullopt;
  }
  return std::nullopt;
}

std::string why_passed_over(const Target& target, const Errand& errand) {
  const Carriage carriage = carriage_to(target, errand.dialect, errand.path);
  if (carriage == Carriage::none || (carriage != Carriage::as_is && errand.method != "POST"))
    return fmt::format("is at {}, where this endpoint is not carried", target.dialect->name());
  if (could_answer_as_another_model(target, errand)) return "replaces the model, which is right only for a generation";
  const auto model = model_at(target, errand);
  if (!model) return fmt::format("does not have {} in its models", in_quotes(errand.model));
  if (carriage != Carriage::to_bedrock && carriage != Carriage::to_vertex) return {};
  if (!is_model_name(*model)) return "needs a model's name for its path";
  const bool needs_region = carriage == Carriage::to_vertex || target.is_at_vendor;
  if (needs_region && target.region.empty() && target.default_region.empty()) return "has no region";
  return carriage == Carriage::to_vertex && target.project.empty() ? "has no project" : "";
}

std::string request_target_at(const Target& target, const Dialect& dialect, std::string_view given,
                              std::string_view model, bool streams) {
  const auto path = before(given, '?');
  const std::string_view version = target.base_path.ends_with("/v1") ? "" : "/v1";
  switch (carriage_to(target, dialect, path)) {
    case Carriage::to_chat_endpoint:
      return fmt::format("{}/chat/completions", target.base_path.empty() ? target.dialect->openai_path() : "");
    case Carriage::to_messages_endpoint:
      return fmt::format("{}/messages", version);
    case Carriage::to_bedrock:
      return fmt::format("/model/{}/{}", percent_encode(model), streams ? "invoke-with-response-stream" : "invoke");
    case Carriage::to_vertex:
      return fmt::format("{}/projects/{}/locations/{}/publishers/anthropic/models/{}:{}", version, target.project,
                         target.region, percent_encode(model, "@"), streams ? "streamRawPredict" : "rawPredict");
    default:
      break;
  }
  const auto named = model.empty() ? model : dialect.model_in_path(path);
  if (named.empty() || percent_decode(named) == model) return path_at(target, std::string(given));
  return path_at(target, splice(given, named, percent_encode(model, &dialect == &bedrock_dialect() ? "" : ":/@+")));
}

std::vector<std::string_view> betas_for(const Target& target, std::string_view flags) {
  std::vector<std::string_view> kept;
  for (const auto flag : split(flags, ',')) {
    if (!matches_any_glob(target.drop_betas, flag) && std::ranges::count(kept, flag) == 0) kept.push_back(flag);
  }
  return kept;
}

bool needs_edits(const Target& target, Carriage carriage) {
  const bool has_betas_in_body = target.dialect->is_cloud() && !target.drop_betas.empty();
  return carriage == Carriage::to_bedrock || carriage == Carriage::to_vertex || has_betas_in_body ||
         !target.drop_fields.empty();
}

std::vector<TextEdit> edits_for(const Target& target, Carriage carriage, const SurveyedBody& body,
                                std::string_view model, std::string_view betas) {
  std::vector<std::string> dropped = target.drop_fields;
  std::vector<std::string> added;
  if (carriage == Carriage::to_bedrock || carriage == Carriage::to_vertex) {
    dropped.insert(dropped.end(), {"model", "anthropic_version"});
    added.push_back(fmt::format(R"("anthropic_version":"{}")",
                                carriage == Carriage::to_bedrock ? "bedrock-2023-05-31" : "vertex-2023-10-16"));
  }
  if (carriage == Carriage::to_bedrock) dropped.emplace_back("stream");

  std::vector<std::string> flags;
  for (const auto flag : betas_for(target, betas)) flags.push_back(json_quote(printable(flag)));
  if (!flags.empty() && !matches_any_glob(dropped, "anthropic_beta"))
    added.push_back(fmt::format(R"("anthropic_beta":[{}])", fmt::join(flags, ",")));
  if (!betas.empty()) dropped.emplace_back("anthropic_beta");

  const auto is_dropped = [&](const MemberPlace& member) { return matches_any_glob(dropped, member.key); };
  auto edits = member_edits(body.members, is_dropped, fmt::to_string(fmt::join(added, ",")));
  const bool keeps_model = body.model_place.length > 0 && (body.members.empty() || !matches_any_glob(dropped, "model"));
  if (keeps_model && !model.empty()) edits.push_back({body.model_place, std::string(model)});
  return edits;
}

std::string_view key_that_would_mend(std::string_view error_body) {
  const VendorError error(error_body);
  if (mentions(error.message, {"beta flag", "anthropic-beta", "anthropic_beta"})) return "drop_betas";
  const bool names_field =
      mentions(error.message, {"extra inputs", "extraneous key", "unknown name", "unknown field", "unknown parameter",
                               "unrecognized", "is unsupported", "unsupported parameter"});
  return names_field ? "drop_fields" : "";
}

}  // namespace backstop
