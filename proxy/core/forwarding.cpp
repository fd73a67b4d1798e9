#include "proxy/core/forwarding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {
namespace {

/// By the proxy that is nearest to the client.
std::string_view forwarded(const Headers& headers, std::string_view header, std::string_view parameter) {
  if (const auto list = headers.find(header)) return trim(before(*list, ','));
  for (const auto pair : split(before(headers.get("forwarded"), ','), ';')) {
    const auto value = after(pair, '=');
    if (iequals(before(pair, '='), parameter)) return value.starts_with('"') ? before(value.substr(1), '"') : value;
  }
  return {};
}

bool is_authority(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter(c) || is_digit(c) || contains("-._:[]", {&c, 1});
  });
}

}  // namespace

bool came_through_a_proxy(const Request& request) {
  const Headers& headers = request.headers;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    const auto name = headers[i].name;
    if (istarts_with(name, "x-forwarded-") || iequals(name, "via") || iequals(name, "forwarded") ||
        iequals(name, "x-real-ip"))
      return true;
  }
  return request.is_http_1_0;  // as nginx speaks by default, and no SDK does
}

std::string origin_as_called(const Headers& headers, bool is_tls) {
  const auto scheme = forwarded(headers, "x-forwarded-proto", "proto");
  if (lists_token("http,https", scheme)) is_tls = iequals(scheme, "https");
  const auto host = forwarded(headers, "x-forwarded-host", "host");
  const auto authority = is_authority(host) ? host : headers.get("host");
  return authority.empty() ? "" : fmt::format("{}://{}", is_tls ? "https" : "http", authority);
}

}  // namespace backstop
