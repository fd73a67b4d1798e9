#pragma once

#include "proxy/core/store.hpp"
#include "proxy/store/redis/redis_client.hpp"

// What is spent under a bound, in format 3 of the records.
//
//   backstop:spend:{HEX}   a hash: `calls`, `tokens` and `cost` in all, and each again for a writer, as `WRITER calls`

namespace backstop {

Task<std::optional<Spent>> add_up_in_redis(RedisClient& client, Tally tally);

}  // namespace backstop
