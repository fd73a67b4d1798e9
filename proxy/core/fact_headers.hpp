#pragma once

#include "proxy/core/message.hpp"

namespace backstop {

inline constexpr std::string_view original_status_header = "Backstop-Original-Status";

/// Writes what is known of an answer into its status and headers, as it leaves for a client or a store.
void write_facts(ResponseHead& head);

}  // namespace backstop
