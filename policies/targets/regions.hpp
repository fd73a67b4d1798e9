#pragma once

#include <string>
#include <string_view>

#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"

namespace backstop {

/// Whether it is fit to become part of a host's name.
bool is_region_name(std::string_view name);

/// Whether a request has a say in where some target of this route is.
bool follows_requests(const Route& route);

/// Where a request to this route is meant to go, by its path or its AWS signature. It has a region only if some target
/// needs one from it.
Place place_of(const Route& route, std::string_view path, std::string_view authorization);

/// Gives a target the region that it lacks, and where it is at a cloud, its host there.
void locate(Target& target, Place place);

/// The route as it is for the requests to one place.
Route located(Route route, Place place);

/// A request's target with what depends on the host that it goes to: a look-alike's own /v1, or Vertex's project and
/// location.
std::string path_at(const Target& target, std::string request_target);

}  // namespace backstop
