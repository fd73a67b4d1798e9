#include "proxy/pipeline/call/dedupe/call_identity.hpp"

#include <bit>

#include "proxy/core/sha256.hpp"
#include "proxy/pipeline/call/dedupe/fingerprint.hpp"
#include "proxy/pipeline/caller_identity.hpp"

namespace backstop {
namespace {

std::string_view id_of(const Call& call, KnownBy known_by) {
  return known_by == KnownBy::bytes ? std::string_view{} : call.admission.marks.call_id;
}

/// `scope: route` shares keys. With no key, nothing says that two callers mean one call.
CallerIdentity caller_of(const Call& call) {
  return identify_caller(call.request, call.primary(), call.policy().idempotency, KeyScope::credentials);
}

Task<std::string> hash_of(Request given, Sha256 hash, std::string id) {
  const Request request = std::move(given);  // parameters live as long as the finished task does
  if (id.empty()) id = co_await fingerprint_of(request);
  co_return hash.add(id).digest();
}

}  // namespace

std::string outline_of(const Call& call, KnownBy known_by) {
  const std::hash<std::string_view> hash;
  const auto id = id_of(call, known_by);
  const std::uint64_t size_or_id = id.empty() ? call.request.declared_length.value_or(0) : hash(id);
  const auto bytes =
      std::bit_cast<std::array<char, 8>>((hash(call.route().name) * 31 + hash(call.admission.path)) * 31 + size_or_id);
  return {bytes.begin(), bytes.end()};
}

Task<std::string> identity_of(const Call& call, KnownBy known_by) {
  Sha256 hash;
  hash.add_field(call.route().name).add_field(caller_of(call).caller);
  return hash_of(call.request, std::move(hash), std::string(id_of(call, known_by)));
}

std::string context_of(const Call& call) { return caller_of(call).context; }

}  // namespace backstop
