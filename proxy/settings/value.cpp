#include "proxy/settings/value.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>

#include "proxy/core/host.hpp"
#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_secret = 64 * kib;

}  // namespace

std::optional<std::string> process_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): we never change the environment
  return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

std::string file_stamp(const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "missing";
  if (!S_ISREG(status.st_mode)) return "special";  // a pipe can be read only once
  const timespec changed = host::change_time(status);
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, changed.tv_sec, changed.tv_nsec);
}

std::string Context::read_file(const std::filesystem::path& path, std::size_t limit) {
  files.emplace(path, file_stamp(path));
  const auto kept = kept_texts.find(path);
  return sources.texts[path] = kept == kept_texts.end() ? disk(path, limit) : kept->second;
}

std::string Context::read_secret(const std::filesystem::path& path) {
  // A value is read more than once, and a pipe cannot be.
  if (const auto known = sources.secrets.find(path); known != sources.secrets.end()) return known->second;
  files.emplace(path, file_stamp(path));
  try {
    const std::string secret(trim(without_byte_order_mark(disk(path, largest_secret))));
    if (secret.empty())
      throw std::invalid_argument(fmt::format("{} is empty: put the secret in it", printable(path.string())));
    return sources.secrets[path] = secret;
  } catch (const std::invalid_argument& error) {
    if (!earlier_secrets.contains(path)) throw;
    lost_secrets.emplace_back(error.what());
    return sources.secrets[path] = earlier_secrets[path];
  }
}

std::string read_from_disk(const std::filesystem::path& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  for (std::array<char, 4 * kib> piece{}; file && bytes.size() <= limit;) {
    bytes.append(piece.data(), static_cast<std::size_t>(file.read(piece.data(), piece.size()).gcount()));
  }
  if (bytes.size() > limit)
    throw std::invalid_argument(fmt::format("{} is larger than {}", path.string(), format_byte_size(limit)));
  if (!file.eof()) {
    throw std::invalid_argument(
        fmt::format("cannot read {}: {}", printable(path.string()), std::generic_category().message(errno)));
  }
  return bytes;
}

std::string Value::text() const {
  if (node().kind == Node::null) throw std::invalid_argument("has no value: give it one, or remove the line");
  if (node().kind != Node::scalar) throw std::invalid_argument("takes a single value, not a list or a mapping");
  std::string result;
  std::string_view rest = node().text;
  for (auto start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
    const auto end = rest.find('}', start);
    if (start > 0 && rest[start - 1] == '$') {
      result.append(rest.substr(0, start)).append("{");
      rest.remove_prefix(start + 2);
      continue;
    }
    if (end == std::string_view::npos)
      throw std::invalid_argument("has a '${' with no '}': close it, or write '$${' for the text itself");
    result.append(rest.substr(0, start)).append(substitute(trim(rest.substr(start + 2, end - start - 2))));
    rest.remove_prefix(end + 1);
  }
  return std::string(trim(result.append(rest)));
}

std::string Value::substitute(std::string_view reference) const {
  const auto name = before(reference, ':');
  const auto argument = after(reference, ':');
  if (name == "file" && !argument.empty() && !argument.starts_with('-')) {
    return context_->read_secret(context_->folder / trim(argument));
  }
  if (name.empty() || (name.size() < reference.size() && !argument.starts_with('-'))) {
    throw std::invalid_argument("has a reference that is none of ${NAME}, ${NAME:-default} and ${file:PATH}");
  }
  const auto value = context_->environment(std::string(name));
  if (argument.starts_with('-') && value.value_or("").empty()) return std::string(argument.substr(1));
  if (value) return *value;
  throw std::invalid_argument(
      fmt::format("needs the variable {0}, which is not set: export it, or give a default as in ${{{0}:-value}}",
                  printable(name, 64)));
}

std::string Value::quoted() const { return in_quotes(trim(node().text)); }

bool Value::is_off() const { return node().kind == Node::scalar && lists_token("off,false,no", text()); }

std::filesystem::path Value::path() const {
  const std::string name = text();
  if (name.empty()) throw std::invalid_argument("is empty: name a path, or remove the line");
  return context_->folder / name;
}

std::vector<Value> Value::elements() const {
  if (node().kind == Node::null) return {};
  if (node().kind != Node::list) return {*this};
  std::vector<Value> values;
  for (const auto& entry : node().entries) values.emplace_back(entry, *context_);
  return values;
}

std::vector<Value> Value::members() const {
  if (node().kind != Node::map && node().kind != Node::null) {
    throw std::invalid_argument(
        "takes a mapping: write 'key: value' lines, with a space after each colon, indented under it");
  }
  std::vector<Value> values;
  for (const auto& entry : node().entries) values.emplace_back(entry, *context_);
  return values;
}

void Value::check(std::string_view label, const std::function<void()>& read) const {
  try {
    read();
  } catch (const std::invalid_argument& error) {
    const Position at = node().kind == Node::scalar ? node().at : key_position();
    context_->diagnostics.push_back(
        {at, fmt::format("{}: {}", printable(label), with_reference_unfilled(error.what()))});
  }
}

/// A parser's complaint starts by quoting its input, which a reference may have filled with a secret.
std::string Value::with_reference_unfilled(std::string complaint) const {
  if (!complaint.starts_with('\'') || !contains(node().text, "${")) return complaint;
  const std::string filled = in_quotes(text());
  return complaint.starts_with(filled) ? complaint.replace(0, filled.size(), quoted()) : complaint;
}

}  // namespace backstop
