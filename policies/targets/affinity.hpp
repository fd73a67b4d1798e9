#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "policies/route.hpp"

// A prompt cache belongs to one account, so a conversation stays with one member. Replicas come to the same choice with
// no store, since it follows from the call and the policy alone.

namespace backstop {

/// Whether a request header names a conversation.
bool is_session_header(std::string_view name);

/// A hash that stays the same from turn to turn. It is of the request's prompt_cache_key, or else the `session` of its
/// headers, or else its opening. Nothing if it has none of those.
std::optional<std::uint64_t> conversation_in(std::string_view body, std::string_view session);

/// Sorts members by their claim to a conversation. Each comes first for its weight's share of them, and a new member
/// changes the order of no others.
void rank_members(std::vector<std::size_t>& members, const std::vector<Target>& targets, std::uint64_t conversation);

}  // namespace backstop
