#pragma once

// Codecs for the values that say where things are: addresses, files, headers and matches.

#include "proxy/settings/codecs.hpp"
#include "proxy/settings/settings.hpp"

namespace backstop {

Codec<Endpoint> endpoint();
Codec<std::filesystem::path> directory();
Codec<std::string> file_contents();
Codec<std::string> certificates();
Codec<StoreSettings> store();
Codec<const Dialect*> vendor();
Codec<std::vector<HeaderSetting>> request_headers();
Codec<std::vector<std::string>> header_names();
Codec<std::string> target_name();
Codec<std::string> model_name();
Codec<std::vector<std::pair<std::string, std::string>>> model_map();
Codec<std::vector<std::string>> model_patterns();
Codec<std::string> region_name();
Codec<std::string> project_name();
Codec<std::vector<std::string>> methods();
Codec<std::string> path_pattern();

void read_upstream_url(Target& upstream, const Value& value);

}  // namespace backstop
