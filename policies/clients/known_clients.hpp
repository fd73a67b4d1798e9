#pragma once

#include <array>
#include <string_view>

namespace backstop {

/// What we know of one kind of client. The defaults are the safe guesses for any other.
struct KnownClient {
  std::string_view name;
  std::array<std::string_view, 2> marks;  // that its User-Agent holds
  bool counts_milliseconds = false;       // in its timeout option
  bool restarts_timer_on_102 = false;     // it times each read, and reads past an interim response
  bool runs_on_node = false;
  bool needs_clean_end = false;      // it recovers from a cut stream that ends in good order, and dies of an abort
  int unmarked_resends = 0;          // that it makes by default, with nothing to show them
  std::string_view resends_only_to;  // the end of a path, where it makes them on no other
};

/// An unknown client has no name.
const KnownClient& identify_client(std::string_view user_agent);

}  // namespace backstop
