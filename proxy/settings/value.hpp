#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "proxy/settings/yaml.hpp"

namespace backstop {

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

std::optional<std::string> process_variable(const std::string& name);

/// Changes whenever the file does, or a link on the way to it is swapped.
std::string file_stamp(const std::filesystem::path& path);

/// The files that settings were read from, with their stamps from before the reading.
using FileStamps = std::map<std::filesystem::path, std::string>;

/// A file's bytes. Throws std::invalid_argument if it cannot be read, or is larger than `limit`.
std::string read_from_disk(const std::filesystem::path& path, std::size_t limit);

using FileTexts = std::map<std::filesystem::path, std::string>;

/// What the files of some settings held.
struct Sources {
  std::filesystem::path policy_file;
  FileTexts texts;  // of the policy and its certificates
  FileTexts secrets;

  bool operator==(const Sources&) const = default;
};

/// What a policy file is read against, and what reading it turned up.
struct Context {
  std::filesystem::path folder;
  Environment environment = process_variable;
  std::function<decltype(read_from_disk)> disk = read_from_disk;
  FileTexts kept_texts;       // stand in for what the disk has now
  FileTexts earlier_secrets;  // stand in for a secret that is empty or gone
  std::vector<Diagnostic> diagnostics;
  std::vector<Diagnostic> doubts;         // likely slips, in values that are valid
  std::vector<std::string> lost_secrets;  // why each earlier secret was needed
  FileStamps files;
  Sources sources;

  /// These throw std::invalid_argument.
  std::string read_file(const std::filesystem::path& path, std::size_t limit);
  std::string read_secret(const std::filesystem::path& path);
};

/// One value of a policy file, as a key reads it. A wrong value throws std::invalid_argument with the fix.
class Value {
 public:
  Value(const Node::Entry& entry, Context& context) : entry_(&entry), context_(&context) {}

  const Node& node() const { return *entry_->value; }
  const std::string& key() const { return entry_->key; }
  Position key_position() const { return entry_->at; }
  Context& context() const { return *context_; }

  /// A scalar, trimmed, with ${NAME}, ${NAME:-default} and ${file:PATH} filled in.
  std::string text() const;

  /// A scalar as a message may quote it: as it is written, so never a secret from elsewhere.
  std::string quoted() const;

  bool is_off() const;
  std::filesystem::path path() const;

  /// The elements of a list. A lone value counts as a list of one.
  std::vector<Value> elements() const;
  std::vector<Value> members() const;

  /// Runs `read`, and turns what it throws into a diagnostic at this value.
  void check(std::string_view label, const std::function<void()>& read) const;

 private:
  std::string substitute(std::string_view reference) const;
  std::string with_reference_unfilled(std::string complaint) const;

  const Node::Entry* entry_;
  Context* context_;
};

}  // namespace backstop
