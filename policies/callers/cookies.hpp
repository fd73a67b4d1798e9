#pragma once

#include <string>
#include <string_view>

// The hashes of stored keys are made of what these give, so a change here is a change of format.

namespace backstop {

enum class Cookies { all, of_sessions };

/// The cookies of a Cookie header in the order of their names, less those of load balancers and the like.
std::string lasting_cookies(std::string_view cookies, Cookies wanted);

/// The same as format 2 of the key's hash had it.
std::string format_2_cookies(std::string_view cookies, Cookies wanted);

}  // namespace backstop
