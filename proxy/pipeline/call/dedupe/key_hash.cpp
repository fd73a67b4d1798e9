#include "proxy/pipeline/call/dedupe/key_hash.hpp"

#include <algorithm>

#include "policies/requests/side_effects.hpp"
#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/call/dedupe/released_scopes.hpp"
#include "proxy/pipeline/caller_identity.hpp"

namespace backstop {
namespace {

constexpr std::int64_t last_format_1_owner = std::int64_t{1} << 62U;
constexpr std::int64_t last_format_2_owner = last_format_1_owner + (std::int64_t{1} << 61U);

std::string in_namespace(std::string caller, const Call& call) {
  const std::string& name_space = call.policy().idempotency.name_space;
  if (!name_space.empty()) caller.append("\r").append(name_space);  // no header holds a CR
  return caller;
}

std::string hash_of_key(const Call& call, std::string_view scope, std::string_view fingerprint) {
  Sha256 key;
  key.add_field(call.route().name).add_field(scope).add_field(*call.admission.key);
  if (call.policy().idempotency.on_mismatch == OnMismatch::separate) key.add_field(fingerprint);
  return key.digest();
}

}  // namespace

KeyNames names_of_key(Call& call, const std::string& fingerprint) {
  const IdempotencyPolicy& policy = call.policy().idempotency;
  const Target& target = call.primary();
  const auto hash_for = [&](const std::string& caller) {
    return hash_of_key(call, in_namespace(caller, call), fingerprint);
  };

  const CallerIdentity identity = identify_caller(call.request, target, policy, policy.scope);
  KeyNames names{claim_on(hash_for(identity.caller), call, fingerprint, identity.context)};
  names.claim.rights.upstream_honors_keys = upstream_honors_keys(call.policy(), call.operation());

  const auto add_earlier = [&names](EarlierKey key) {
    if (key.hash != names.claim.key && std::ranges::count(names.earlier, key.hash, &EarlierKey::hash) == 0)
      names.earlier.push_back(std::move(key));
  };
  if (policy.scope == KeyScope::route) {
    const CallerIdentity narrower = identify_caller(call.request, target, policy, KeyScope::credentials);
    add_earlier({hash_for(narrower.caller), 3, narrower.context});
  }
  add_earlier({hash_for(format_2_caller(call.request, target)), 2});
  add_earlier({hash_of_key(call, format_1_caller(call.request), fingerprint), 1});
  // Either the namespace came with the upgrade, or the record is that of a service which has none.
  if (!policy.name_space.empty())
    names.earlier.push_back({hash_of_key(call, format_2_caller(call.request, target), fingerprint), 2, {}, true});
  return names;
}

JobRequest as_job_request(Call& call, const std::string& fingerprint) {
  const IdempotencyPolicy& policy = call.policy().idempotency;
  const Target& target = call.primary();
  const auto hash_for = [&](const std::string& caller) {
    return Sha256()
        .add_field(call.route().name)
        .add_field(target.endpoint.host)
        .add_field(target.base_path)
        .add_field(in_namespace(caller, call))
        .add(fingerprint)
        .digest();
  };
  const bool is_generation = call.operation().is_inference() && call.repeatable();
  const CallerIdentity identity = identify_caller(call.request, target, policy, policy.scope,
                                                  is_generation ? Scrutiny::job_generation : Scrutiny::job);
  const std::string format_2 = policy.scope == KeyScope::route ? "" : format_2_caller(call.request, target);
  return {hash_for(identity.caller), hash_for(format_2), identity.context};
}

std::string job_key(const std::string& job, const std::string& request_hash, std::size_t number) {
  // No route's name has a space, so no client's key can hash alike.
  return Sha256().add_field("a job").add_field(job).add_field(request_hash).add(std::to_string(number)).digest();
}

Claim claim_on(std::string hash, Call& call, const std::string& fingerprint, std::string context) {
  const auto owner = last_format_2_owner + 1 + static_cast<std::int64_t>(Loop::current().next_serial() % (1ULL << 60U));
  return {std::move(hash), fingerprint, owner, call.policy().idempotency.ttl, {call.repeatable()}, std::move(context)};
}

std::string key_within_context(const Claim& claim) { return Sha256().add(claim.key).add(claim.context).digest(); }

int format_of(const KeyRecord& record) {
  if (record.owner > last_format_2_owner) return 3;
  return record.owner > last_format_1_owner ? 2 : 1;
}

}  // namespace backstop
