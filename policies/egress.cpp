#include "policies/egress.hpp"

#include <arpa/inet.h>

#include <array>

#include "policies/callers/access.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool is_in_network(const std::string& host, std::string_view network) {
  const int family = contains(network, ":") ? AF_INET6 : AF_INET;
  std::array<unsigned char, 16> address{};
  std::array<unsigned char, 16> base{};
  const auto bits = parse_number<std::size_t>(after(network, '/'));
  if (!bits || *bits > 8 * base.size() || inet_pton(family, host.c_str(), address.data()) != 1 ||
      inet_pton(family, std::string(before(network, '/')).c_str(), base.data()) != 1) {
    return false;
  }
  for (std::size_t bit = 0; bit < *bits; ++bit) {
    if (((address.at(bit / 8) ^ base.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool is_exempted_by(std::string_view entry, const Endpoint& endpoint) {
  if (entry == "*" || entry == endpoint.host) return true;
  if (contains(entry, "/")) return is_in_network(endpoint.host, entry);
  if (const auto port = after(entry.starts_with('[') ? after(entry, ']') : entry, ':');
      !port.empty() && parse_number<std::uint16_t>(port) != endpoint.port) {
    return false;
  }
  auto domain = host_of(entry);
  domain.remove_prefix(std::min(domain.size(), domain.find_first_not_of("*.")));
  return ("." + to_lower(endpoint.host)).ends_with("." + to_lower(domain));
}

}  // namespace

bool EgressProxy::carries(const Upstream& upstream) const {
  std::string entries = no_proxy;
  std::ranges::replace(entries, ' ', ',');
  return upstream.tls && std::ranges::none_of(split(entries, ','), [&](std::string_view entry) {
           return is_exempted_by(entry, upstream.endpoint);
         });
}

}  // namespace backstop
