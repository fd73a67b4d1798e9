#pragma once

#include <string>
#include <utility>
#include <vector>

#include "proxy/auth/sources.hpp"

namespace backstop {

using NamedValues = std::vector<std::pair<std::string_view, std::string>>;

/// A request to a server that issues credentials.
struct IssuerRequest {
  std::string_view issuer;  // as a message names it
  std::string url;
  NamedValues headers;
  NamedValues form;  // makes it a POST
  std::string_view method = "GET";
  bool may_be_plain = false;  // though it is not on loopback
};

/// The body of its 200, after a retry or two if need be. Throws std::runtime_error, which quotes no more of an answer
/// than its error's code.
std::string ask_issuer(const IssuerRequest& request, const Surroundings& surroundings);

std::string as_form(const NamedValues& fields);

/// From an OAuth token response.
Credential bearer_in(std::string_view answer, WallTime now);

/// What stands between <name> and </name>.
std::string_view xml_element(std::string_view document, std::string_view name);

}  // namespace backstop
