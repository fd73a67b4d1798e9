#pragma once

#include <filesystem>
#include <functional>

#include "policies/route.hpp"
#include "proxy/core/store.hpp"

namespace backstop {

std::unique_ptr<Store> memory_store(std::uint64_t capacity);

/// Any number of processes may share the directory. Throws std::runtime_error if the file cannot be opened, is
/// corrupt or comes from a newer release, and then leaves it as it is.
std::unique_ptr<Store> sqlite_store(const std::filesystem::path& directory, std::uint64_t capacity);

/// For a copy of a running stream's bytes, on its way to a store. Null if it is better lost: followers then wait for
/// the whole answer.
inline std::shared_ptr<MemoryLease> lease_for_piece(std::string_view bytes) {
  auto lease = std::make_shared<MemoryLease>();
  return bytes.size() <= 1 * mib && lease->cover(bytes.size(), Need::spares_disk) ? lease : nullptr;
}

}  // namespace backstop
