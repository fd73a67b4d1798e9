#pragma once

#include "policies/policy.hpp"
#include "proxy/settings/value.hpp"
#include "text/strings.hpp"

namespace backstop {

/// How one type of value is read from the file, written back for people, and described to editors.
template <class T>
struct Codec {
  std::function<T(const Value&)> read;
  std::function<std::string(const T&)> show;
  std::string schema;  // a JSON Schema
};

Codec<Duration> duration(Duration least = 1ms);

/// A duration, or `off` for one so long that it never passes.
Codec<Duration> duration_or_never();
/// A duration, or `off` for none at all.
Codec<Duration> duration_or_zero();

Codec<int> integer(int least, int most);
Codec<double> number(double least, double most);
/// Of calls or tokens.
Codec<std::int64_t> count();
/// Of money.
Codec<double> amount();
Codec<std::uint64_t> byte_size(std::uint64_t least, std::uint64_t most);
Codec<bool> boolean();

/// Reads `off`, or a mapping as on.
Codec<bool> section_switch();
/// The same, or `auto`.
Codec<BreakerMode> breaker_mode();

Codec<std::string> text();
Codec<std::string> text_or_number();
/// 200 stands for an error inside one.
Codec<int> error_status();
Codec<std::vector<std::string>> text_list();
Codec<StatusSet> statuses();
Codec<std::vector<Fault>> failover_faults();
Codec<std::vector<InjectedFault>> injected_faults();

/// The position of the value among `names`, in any letter case.
Codec<std::size_t> choice_index(std::vector<std::string_view> names);

/// `names` are in the order of the enumeration.
template <class Enum>
Codec<Enum> choice(std::vector<std::string_view> names) {
  auto index = choice_index(std::move(names));
  return {[read = index.read](const Value& value) { return static_cast<Enum>(read(value)); },
          [show = index.show](const Enum& value) { return show(static_cast<std::size_t>(value)); }, index.schema};
}

std::string schema_or_off(const std::string& schema);

/// A value that the file may leave unset, which shows as `unset`.
template <class T>
Codec<std::optional<T>> optional(Codec<T> inner, std::string_view unset) {
  return {
      [read = inner.read](const Value& value) { return std::optional<T>(read(value)); },
      [show = inner.show, unset](const std::optional<T>& value) { return value ? show(*value) : std::string(unset); },
      inner.schema};
}

template <class T>
Codec<std::optional<T>> or_off(Codec<T> inner) {
  auto codec = optional(std::move(inner), "off");
  codec.read = [read = codec.read](const Value& value) { return value.is_off() ? std::nullopt : read(value); };
  codec.schema = schema_or_off(codec.schema);
  return codec;
}

}  // namespace backstop
