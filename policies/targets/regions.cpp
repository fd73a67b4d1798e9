#include "policies/targets/regions.hpp"

#include <algorithm>

#include "policies/vendors/bedrock/signature.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_region_name = 40;

bool has_regional_host(const Target& target) { return target.is_at_vendor && target.dialect->is_cloud(); }

bool lacks_region(const Target& target) {
  const bool signs_blindly = target.auth.type == AuthType::aws && aws_scope_of(target.endpoint.host).region.empty();
  return target.region.empty() && (has_regional_host(target) || signs_blindly);
}

}  // namespace

bool is_region_name(std::string_view name) {
  if (name.size() > longest_region_name) return false;
  const auto words = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool has_number = words.size() < name.size();
  if (words.empty() || words.starts_with('-') || contains(words, "--")) return false;
  if (has_number ? !contains(words, "-") : words.ends_with('-')) return false;
  return words.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string_view::npos;
}

bool follows_requests(const Route& route) {
  return std::ranges::any_of(route.targets, [&](const Target& target) {
    return target.dialect == route.dialect && (has_regional_host(target) || lacks_region(target));
  });
}

Place place_of(const Route& route, std::string_view path, std::string_view authorization) {
  Place place = route.dialect->place_in(path);
  if (place.region.empty() && route.dialect != &vertex_dialect()) place.region = region_in_signature(authorization);
  const auto takes_it = [&](const Target& target) { return target.dialect == route.dialect && lacks_region(target); };
  if (std::ranges::none_of(route.targets, takes_it)) place.region = {};
  return place;
}

void locate(Target& target, Place place) {
  if (lacks_region(target)) target.region = place.region;
  if (!has_regional_host(target)) return;
  target.authority =
      target.dialect->host_at({target.region.empty() ? target.default_region : target.region, place.service});
  target.endpoint = {target.authority, 443};
  target.tls = true;
  target.base_path.clear();
}

Route located(Route route, Place place) {
  for (Target& target : route.targets) {
    if (target.dialect == route.dialect) locate(target, place);
    if (target.region.empty()) target.region = target.default_region;
  }
  return route;
}

std::string path_at(const Target& target, std::string request_target) {
  const Dialect& dialect = *target.dialect;
  if (target.is_at_vendor && &dialect.family() != &dialect && request_target.starts_with("/v1/"))
    return request_target.replace(0, 3, dialect.openai_path());
  if (&dialect != &vertex_dialect()) return request_target;
  for (const auto& [opening, name] : {std::pair{"/projects/", &target.project}, {"/locations/", &target.region}}) {
    const auto given = segment_after(before(request_target, '?'), opening);
    if (!given.empty() && !name->empty()) request_target = splice(request_target, given, *name);
  }
  return request_target;
}

}  // namespace backstop
