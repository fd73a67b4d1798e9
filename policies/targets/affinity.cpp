#include "policies/targets/affinity.hpp"

#include <algorithm>
#include <cmath>

#include "policies/callers/credentials.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int deepest_opening = 6;

/// SplitMix64's finalizer.
std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
  return bits ^ bits >> 31U;
}

/// Only what is said counts. A client moves its cache marks from turn to turn, and to carry one, makes a string a list
/// of blocks.
void hash_words(JsonView value, std::uint64_t& hash, int depth = 0) {
  if (value.is_string()) hash = scrambled(hash + std::hash<std::string_view>()(value.text()));
  if (depth == deepest_opening) return;
  for (const auto& [key, part] : value) {
    if (key != "type" && key != "role" && !contains(key, "cache")) hash_words(part, hash, depth + 1);
  }
}

std::uint64_t opening_of(JsonView turns) {
  std::uint64_t hash = 0;
  if (!turns.is_array()) {
    hash_words(turns, hash);
    return hash;
  }
  for (const auto& turn : turns) {
    hash_words(turn.value, hash);
    if (!lists_token("system,developer,assistant,model", turn.value["role"].text()) && !turn.value["tools"].exists())
      break;
  }
  return hash;
}

}  // namespace

bool is_session_header(std::string_view name) {
  return mentions(name, {"session", "conversation", "conv-id"}) && !may_hold_secret(name);
}

std::optional<std::uint64_t> conversation_in(std::string_view body, std::string_view session) {
  const std::hash<std::string_view> hash;
  std::uint64_t instructions = 0;
  std::uint64_t opening = 0;
  bool goes_on_from_stored = false;
  for (const auto& [key, value] : JsonView(without_byte_order_mark(body))) {
    if (key == "prompt_cache_key" && !value.text().empty()) return hash(value.text());
    if (!session.empty()) continue;
    if (key.starts_with("system") || key == "instructions") hash_words(value, instructions);
    if (key == "messages" || key == "input" || key == "contents") opening = opening_of(value);
    goes_on_from_stored |= key.starts_with("previous_") && value.is_set();
  }
  if (!session.empty()) return hash(session);
  return opening == 0 || goes_on_from_stored ? std::nullopt : std::optional{scrambled(instructions) ^ opening};
}

void rank_members(std::vector<std::size_t>& members, const std::vector<Target>& targets, std::uint64_t conversation) {
  // Rendezvous hashing: each member draws a waiting time, which is shorter for a heavier one.
  std::vector<double> times(targets.size());
  for (const std::size_t member : members) {
    const double draw =
        std::ldexp(static_cast<double>(scrambled(scrambled(conversation) ^ targets[member].id) >> 11U) + 0.5, -53);
    times[member] = -std::log(draw) / targets[member].weight;
  }
  std::ranges::sort(members, {}, [&](std::size_t member) { return times[member]; });
}

}  // namespace backstop
