#pragma once

#include "proxy/core/store.hpp"
#include "proxy/store/redis/redis_client.hpp"

namespace backstop {

// Keys in Redis or Valkey. Each change is one run of a script, and so atomic.
//
//   backstop:{HEX}        a hash: version, format, state (a KeyState), fingerprint, owner, lease_end, answer, context
//   backstop:{HEX}:live   what there is so far of a running stream
//
// `format` is 2 since `context` came. `version` is the oldest format whose readers can use the record, so that replicas
// of two releases still share their keys. Leases are on Redis's own clock, so the replicas' clocks do not matter.

/// The name of a key's record.
std::string record_name(std::string_view hex);

/// Gives what the script's read would. A script is several times as slow over a large answer, and a few at once would
/// keep Redis silent for so long that it counts as down.
Task<RedisReply> read_finished_record(RedisClient& client, std::string name);

/// Runs one of the script's operations on a record. `arguments` are those that the script names for it. Only
/// read_large gives a large record, for which claim and read say only "running" or "finished".
Task<RedisReply> run_on_record(RedisClient& client, std::string_view operation, std::string name, std::int64_t owner,
                               RedisCommand arguments = {});

}  // namespace backstop
