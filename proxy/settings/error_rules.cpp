#include "proxy/settings/error_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "proxy/settings/mapping.hpp"

namespace backstop {
namespace {

ErrorRule read_error_rule(const Value& value, const std::string& scope) {
  ErrorRule rule;
  KeyOrigins origins;
  const std::size_t faults_before = value.context().diagnostics.size();
  Mapping().allow(error_rule_keys(), rule).read(value, scope, origins);
  if (value.context().diagnostics.size() > faults_before) return rule;

  value.check(scope, [&] {
    if (!origins.contains("then")) throw std::invalid_argument("needs 'then': add then: retry, fall_back or stop");
    if (origins.size() == 1) throw std::invalid_argument("would match every error: add a status, a code or contains");
  });
  return rule;
}

std::string show_error_rule(const ErrorRule& rule) {
  std::vector<std::string> fields;
  for (const auto& key : error_rule_keys()) {
    if (const std::string value = key.show(rule); !value.empty())
      fields.push_back(fmt::format("{}: {}", key.path, printable(value)));
  }
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

}  // namespace

Codec<std::vector<ErrorRule>> error_rules() {
  const auto read = [](const Value& list) {
    std::vector<ErrorRule> rules;
    if (list.is_off()) return rules;
    for (const Value& element : list.elements()) {
      rules.push_back(read_error_rule(element, fmt::format("errors, rule {}", rules.size() + 1)));
    }
    return rules;
  };
  const auto show = [](const std::vector<ErrorRule>& rules) {
    std::vector<std::string> shown;
    std::ranges::transform(rules, std::back_inserter(shown), show_error_rule);
    return fmt::format("[{}]", fmt::join(shown, ", "));
  };
  const auto& keys = error_rule_keys();
  return {read, show,
          schema_or_off(list_schema({keys.begin(), keys.end()}, R"("required":["then"],"minProperties":2,)"))};
}

}  // namespace backstop
