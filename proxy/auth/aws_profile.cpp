#include "proxy/auth/aws_profile.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {

AwsProfile::AwsProfile(const std::string& name, const Surroundings& surroundings) {
  const std::string home = surroundings.variable("HOME");
  const auto read = [&](const char* variable, std::string_view otherwise) {
    std::string path = surroundings.variable(variable, otherwise);
    const std::string text = text_of_file_if_any(path.starts_with("~/") ? path.replace(0, 1, home) : path);
    bool is_inside = false;
    for (const auto line : split(text, '\n')) {
      if (line.starts_with('[')) {
        const auto section = trim(before(line.substr(1), ']'));
        const auto named = section.starts_with("profile ") ? trim(after(section, ' ')) : section;
        is_inside = named == name || named == '"' + name + '"';
        exists |= is_inside;
      } else if (is_inside && is_letter(line.front())) {
        keys[to_lower(trim(before(line, '=')))] = trim(after(line, '='));
      }
    }
  };
  read("AWS_CONFIG_FILE", "~/.aws/config");
  read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
}

bool AwsProfile::needs_cli() const {
  return std::ranges::any_of(keys, [](const auto& entry) {
    return mentions(entry.first, {"role_arn", "sso_", "login_", "credential_process"});
  });
}

}  // namespace backstop
