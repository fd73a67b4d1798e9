#include "proxy/settings/codecs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text/byte_size.hpp"

namespace backstop {
namespace {

// Any value may be a ${REFERENCE}, which no schema can see through.
constexpr std::string_view reference_schema = R"({"type":"string","pattern":"\\$\\{"})";

std::string or_reference(std::string_view schema) {
  return fmt::format(R"({{"anyOf":[{},{}]}})", schema, reference_schema);
}

template <class Number>
Codec<Number> ranged(Number least, Number most) {
  constexpr bool whole = std::is_integral_v<Number>;
  const auto read = [=](const Value& value) {
    const std::string text = value.text();
    const auto parsed = parse_number<Number>(text);
    const bool could_be_octal = whole && text.size() > 1 && text.starts_with('0');
    if (parsed && !could_be_octal && *parsed >= least && *parsed <= most) return *parsed;
    throw std::invalid_argument(fmt::format("{} is {}: write a {} from {} to {}{}", value.quoted(),
                                            parsed && !could_be_octal ? "out of range" : "not valid here",
                                            whole ? "whole number" : "number", least, most,
                                            could_be_octal ? ", with no leading zero" : ""));
  };
  return {read, [](const Number& value) { return fmt::format("{}", value); },
          or_reference(
              fmt::format(R"({{"type":"{}","minimum":{},"maximum":{}}})", whole ? "integer" : "number", least, most))};
}

StatusSet status_set(const Value& value) {
  const std::string text = value.text();
  if (iequals(text, "5xx")) return server_errors();
  const auto status = parse_number<std::size_t>(text);
  if (status >= 400U && status < StatusSet().size()) return StatusSet().set(*status);
  throw std::invalid_argument(
      fmt::format("{} is not an error status: write a list of 5xx and numbers from 400 to 599, such as [429, 5xx]",
                  value.quoted()));
}

std::string show_statuses(StatusSet set) {
  const bool all_server_errors = (set & server_errors()) == server_errors();
  if (all_server_errors) set &= ~server_errors();
  std::vector<std::string> names;
  for (std::size_t status = 0; status < set.size(); ++status) {
    if (set[status]) names.push_back(std::to_string(status));
  }
  if (all_server_errors) names.emplace_back("5xx");
  return fmt::format("[{}]", fmt::join(names, ", "));
}

}  // namespace

std::string schema_or_off(const std::string& schema) {
  return fmt::format(R"({{"anyOf":[{},{{"enum":["off",false]}}]}})", schema);
}

Codec<Duration> duration(Duration least) {
  const auto read = [least](const Value& value) {
    const Duration parsed = parse_duration(value.text());
    if (parsed >= least) return parsed;
    throw std::invalid_argument(
        fmt::format("{} is out of range: write at least {}", value.quoted(), format_duration(least)));
  };
  return {read, format_duration, R"json({"type":"string","pattern":"^\\s*([0-9.]+\\s*[A-Za-z]+\\s*)+$|\\$\\{"})json"};
}

Codec<Duration> duration_or_never() {
  const auto inner = or_off(duration());
  return {[read = inner.read](const Value& value) { return read(value).value_or(longest_duration); },
          [](const Duration& value) { return value == longest_duration ? "off" : format_duration(value); },
          inner.schema};
}

Codec<Duration> duration_or_zero() {
  const auto inner = or_off(duration(0s));
  return {[read = inner.read](const Value& value) { return read(value).value_or(0s); }, format_duration, inner.schema};
}

Codec<int> integer(int least, int most) { return ranged(least, most); }
Codec<double> number(double least, double most) { return ranged(least, most); }

Codec<std::int64_t> count() { return ranged<std::int64_t>(0, 1'000'000'000'000'000); }

Codec<double> amount() { return ranged(0.0, 1e12); }

Codec<std::uint64_t> byte_size(std::uint64_t least, std::uint64_t most) {
  const auto read = [=](const Value& value) {
    const auto parsed = parse_byte_size(value.text());
    if (parsed >= least && parsed <= most) return parsed;
    throw std::invalid_argument(fmt::format("{} is out of range: write a size from {} to {}, with its unit",
                                            value.quoted(), format_byte_size(least), format_byte_size(most)));
  };
  return {read, format_byte_size, R"({"type":["string","integer"]})"};
}

Codec<bool> boolean() {
  const auto read = [](const Value& value) {
    if (lists_token("true,on,yes", value.text())) return true;
    if (value.is_off()) return false;
    throw std::invalid_argument(fmt::format("{} is neither on nor off: write true or false", value.quoted()));
  };
  return {read, [](const bool& value) { return value ? "true" : "false"; },
          or_reference(R"({"enum":[true,false,"on","off"]})")};
}

Codec<bool> section_switch() {
  const auto read = [](const Value& value) {
    if (value.node().kind == Node::map) return true;
    if (value.node().kind == Node::scalar && (value.is_off() || lists_token("true,on,yes", value.text())))
      return !value.is_off();
    throw std::invalid_argument("takes off, on, or a mapping of its own keys");
  };
  return {read, [](const bool& on) { return on ? "on" : "off"; }, boolean().schema};
}

Codec<BreakerMode> breaker_mode() {
  auto codec = choice<BreakerMode>({"auto", "on", "off"});
  codec.read = [](const Value& value) {
    const bool is_scalar = value.node().kind == Node::scalar;
    if (is_scalar && iequals(value.text(), "auto")) return BreakerMode::automatic;
    try {
      return section_switch().read(value) ? BreakerMode::on : BreakerMode::off;
    } catch (const std::invalid_argument&) {
      throw std::invalid_argument("takes auto, on, off, or a mapping of its own keys");
    }
  };
  codec.schema = or_reference(R"({"enum":[true,false,"auto","on","off"]})");
  return codec;
}

Codec<std::string> text() {
  const auto read = [](const Value& value) {
    std::string text = value.text();
    if (text.empty()) throw std::invalid_argument("is empty: give it a value, or remove the line");
    return text;
  };
  return {read, [](const std::string& value) { return value; }, R"({"type":"string"})"};
}

Codec<std::string> text_or_number() {
  auto codec = text();
  codec.schema = R"({"type":["string","number"]})";
  return codec;
}

Codec<int> error_status() {
  auto codec = integer(200, 599);
  codec.read = [](const Value& value) {
    const auto status = parse_number<int>(value.text());
    if (status == 200 || (status >= 400 && status < 600)) return *status;
    throw std::invalid_argument(fmt::format(
        "{} is not an error's status: write one from 400 to 599, or 200 for an error inside a 200", value.quoted()));
  };
  return codec;
}

Codec<std::vector<std::string>> text_list() {
  const auto read = [](const Value& list) {
    std::vector<std::string> texts;
    for (const Value& element : list.elements()) texts.push_back(text().read(element));
    return texts;
  };
  return {read, [](const std::vector<std::string>& texts) { return fmt::format("[{}]", fmt::join(texts, ", ")); },
          R"({"type":["array","string"],"items":{"type":"string"}})"};
}

Codec<StatusSet> statuses() {
  const auto read = [](const Value& list) {
    if (list.node().kind == Node::null)
      throw std::invalid_argument("has no value: write a list such as [429, 5xx], or [] for none");
    StatusSet set;
    for (const Value& element : list.elements()) element.check("retry.statuses", [&] { set |= status_set(element); });
    return set;
  };
  return {read, show_statuses,
          R"({"type":"array","items":{"anyOf":[{"type":"integer","minimum":400,"maximum":599},{"type":"string"}]}})"};
}

/// A list of any of these. `key` is for its messages.
template <class Enum>
static Codec<std::vector<Enum>> some_of(std::vector<Enum> all, const std::string& key) {
  const auto names_of = [](const auto& some) {
    std::vector<std::string_view> names(some.size());
    std::ranges::transform(some, names.begin(), [](Enum each) { return name_of(each); });
    return names;
  };
  const auto index = choice_index(names_of(all));
  const auto read = [read_index = index.read, all, key](const Value& list) {
    if (list.node().kind == Node::null)
      throw std::invalid_argument(
          fmt::format("has no value: write a list such as [{}, {}], or [] for none", name_of(all[0]), name_of(all[1])));
    std::vector<Enum> chosen;
    if (list.is_off()) return chosen;
    for (const Value& element : list.elements())
      element.check(key, [&] { chosen.push_back(all.at(read_index(element))); });
    return chosen;
  };
  return {read,
          [names_of](const std::vector<Enum>& some) { return fmt::format("[{}]", fmt::join(names_of(some), ", ")); },
          schema_or_off(fmt::format(R"({{"type":["array","string"],"items":{}}})", index.schema))};
}

Codec<std::vector<Fault>> failover_faults() {
  return some_of<Fault>({Fault::quota, Fault::auth, Fault::not_found, Fault::context_length}, "failover.when");
}

Codec<std::vector<InjectedFault>> injected_faults() { return some_of(FaultsPolicy().kinds, "faults.kinds"); }

Codec<std::size_t> choice_index(std::vector<std::string_view> names) {
  const auto read = [names](const Value& value) {
    const std::string text = value.text();
    // YAML tools rewrite "off" as false.
    const auto is_it = [&](std::string_view name) { return iequals(name, text) || (name == "off" && value.is_off()); };
    const auto found = std::ranges::find_if(names, is_it);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    throw std::invalid_argument(fmt::format("{} is not one of {}: did you mean '{}'?", value.quoted(),
                                            fmt::join(names, ", "), nearest(text, names)));
  };
  return {read, [names](const std::size_t& index) { return std::string(names.at(index)); },
          or_reference(fmt::format(R"({{"enum":["{}"]}})", fmt::join(names, R"(",")")))};
}

}  // namespace backstop
