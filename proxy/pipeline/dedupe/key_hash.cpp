#include "proxy/pipeline/dedupe/key_hash.hpp"

#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/caller_identity.hpp"

namespace backstop {
namespace {

constexpr std::int64_t last_format_1_owner = std::int64_t{1} << 62U;

std::string hash_of_key(const Call& call, std::string_view scope, std::string_view fingerprint) {
  Sha256 key;
  key.add_field(call.route().name).add_field(scope).add_field(*call.admission.key);
  if (call.policy().idempotency.on_mismatch == OnMismatch::separate) key.add_field(fingerprint);
  return key.digest();
}

}  // namespace

std::string scope_of(const Call& call) {
  const IdempotencyPolicy& policy = call.policy().idempotency;
  std::string scope = policy.scope == KeyScope::route ? "" : lasting_credentials_of(call.request, call.upstream(0));
  if (!policy.name_space.empty()) scope.append("\r").append(policy.name_space);  // no header holds a CR
  return scope;
}

Claim claim_on(std::string hash, Call& call, const std::string& fingerprint) {
  const auto owner = last_format_1_owner + 1 + static_cast<std::int64_t>(Loop::current().random_bits() >> 3U);
  return {std::move(hash), fingerprint, owner, call.policy().idempotency.ttl, {call.repeatable()}};
}

Claim claim_for(Call& call, const std::string& fingerprint) {
  const std::string scope = scope_of(call);
  Claim claim = claim_on(hash_of_key(call, scope, fingerprint), call, fingerprint);
  claim.rights.upstream_honors_keys = call.policy().idempotency.upstream_honors_keys;
  if (const std::string earlier = credentials_of(call.request); earlier != scope)
    claim.earlier_key = hash_of_key(call, earlier, fingerprint);
  return claim;
}

bool is_earlier_record_of(const Call& call, const KeyRecord& record) {
  // In format 2, that hash belongs to the services that have no namespace.
  return record.owner <= last_format_1_owner || call.policy().idempotency.name_space.empty();
}

}  // namespace backstop
