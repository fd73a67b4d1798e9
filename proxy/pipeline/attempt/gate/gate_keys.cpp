#include "proxy/pipeline/attempt/gate/gate_keys.hpp"

#include <algorithm>

#include "proxy/core/header_test.hpp"
#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/caller_identity.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// A cheap hash of all that could change a key.
std::uint64_t gate_outline(const Request& request, std::string_view model) {
  const std::hash<std::string_view> hash;
  std::uint64_t outline =
      (hash(model) * 31 + hash(after(request.target, '?'))) * 31 + hash(segment_after(request.target, "/projects/"));
  thread_local HeaderTest matters(may_name_account);
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    const Headers::Field field = request.headers[i];
    if (matters(field.name)) outline = (outline * 31 + hash(field.name)) * 31 + hash(field.value);
  }
  return outline;
}

/// Calls under other limits need a line of their own, or the slowest would hold up the rest.
std::uint64_t limits_mark(Call& call, const PacingPolicy& stated) {
  const auto bits = [](std::optional<int> limit) { return static_cast<std::uint64_t>(limit.value_or(0)); };
  return (bits(stated.requests_per_minute) << 32U | bits(stated.tokens_per_minute) << 1U |
          (call.operation().only_counts() ? 1U : 0U)) ^
         call.facts.tier();
}

}  // namespace

std::uint64_t GateKeys::key_of(Call& call, const Target& target, const PacingPolicy& stated) {
  const Request anonymous;
  const Request& request = target.gets_callers_credentials() ? call.request : anonymous;
  const std::string& model = call.model_at(target);
  const std::uint64_t outline = gate_outline(request, model);
  Known& known = recent_.at(outline % recent_.size());
  if (known.outline == outline) return known.key ^ limits_mark(call, stated);

  const std::string credentials = account_of(request, target);
  const std::string digest = Sha256()
                                 .add_field(target.url() + target.region + target.project)
                                 .add_field(credentials)
                                 .add_field(model)
                                 .digest();
  known = {outline};
  for (const char byte : digest.substr(0, sizeof known.key))
    known.key = known.key << 8U | static_cast<unsigned char>(byte);
  return known.key ^ limits_mark(call, stated);
}

}  // namespace backstop
