// yaml-cpp's own nodes let duplicate keys pass, ignore merge keys and can hold cycles, so we build ours from its
// events.
#include "proxy/settings/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <sstream>

#include "text/strings.hpp"

namespace backstop {
namespace {

using NodePtr = std::shared_ptr<const Node>;

constexpr std::size_t most_values = 100'000;
constexpr std::size_t most_keys_in_a_map = 2'000;
constexpr std::size_t deepest_nesting = 32;

Position position_of(const YAML::Mark& mark) { return {std::max(1, mark.line + 1), std::max(1, mark.column + 1)}; }

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::vector<Diagnostic>& diagnostics) : diagnostics_(diagnostics) {}

  NodePtr root = std::make_shared<Node>();

 private:
  using Mark = YAML::Mark;
  using Style = YAML::EmitterStyle::value;

  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Mark mark;
    std::optional<Node::Entry> key;
  };

  void OnDocumentStart(const Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }
  void OnNull(const Mark& mark, YAML::anchor_t anchor) override { add({Node::null, position_of(mark)}, anchor, mark); }

  void OnScalar(const Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor, const std::string& text) override {
    add({Node::scalar, position_of(mark), text}, anchor, mark);
  }

  void OnSequenceStart(const Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor, Style /*style*/) override {
    open(Node::list, anchor, mark);
  }

  void OnMapStart(const Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor, Style /*style*/) override {
    open(Node::map, anchor, mark);
  }

  void OnAlias(const Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias stands inside the value that it names");
    attach(found->second, mark);
  }

  void open(Node::Kind kind, YAML::anchor_t anchor, const Mark& mark) {
    if (open_.size() == deepest_nesting) throw YAML::ParserException(mark, "values are nested too deeply");
    open_.push_back({{kind, position_of(mark)}, anchor, mark});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.node.kind == Node::map) merge(closed.node);
    add(std::move(closed.node), closed.anchor, closed.mark);
  }

  void add(Node node, YAML::anchor_t anchor, const Mark& mark) {
    const NodePtr shared = std::make_shared<Node>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared, mark);
  }

  void attach(const NodePtr& node, const Mark& mark) {
    if (open_.empty()) return set_root(node, mark);
    Open& parent = open_.back();
    if ((parent.node.weight += node->weight) > most_values || parent.node.entries.size() > most_keys_in_a_map) {
      throw YAML::ParserException(mark, "the file holds too many values, counting each alias in full");
    }
    if (parent.node.kind == Node::list) {
      parent.node.entries.push_back({{}, position_of(mark), node});
    } else if (!parent.key) {
      if (node->kind != Node::scalar)
        throw YAML::ParserException(mark, "a key must be a plain name; inside {} or [], put ${...} in quotes");
      parent.key = {std::string(trim(node->text)), position_of(mark)};
    } else {
      parent.key->value = node;
      add_entry(parent.node, *std::exchange(parent.key, std::nullopt));
    }
  }

  void set_root(const NodePtr& node, const Mark& mark) {
    if (node->kind == Node::null) return;
    if (root->kind != Node::null)
      throw YAML::ParserException(mark, "a second document starts here; remove the --- above it");
    root = node;
  }

  void add_entry(Node& map, Node::Entry entry) {
    if (const auto* earlier = map.find(entry.key)) {
      diagnostics_.push_back({entry.at, fmt::format("duplicate key '{}', first set on line {}: keep one of them",
                                                    printable(entry.key, 40), earlier->at.line)});
    } else {
      map.entries.push_back(std::move(entry));
    }
  }

  /// A map's own keys beat merged ones, and an earlier source beats a later one.
  void merge(Node& map) {
    const auto* found = map.find("<<");
    if (found == nullptr) return;
    const Node::Entry merge_key = *found;
    std::erase_if(map.entries, [](const Node::Entry& entry) { return entry.key == "<<"; });
    for (const auto& source : merge_key.value->kind == Node::list ? merge_key.value->entries : std::vector{merge_key}) {
      if (source.value->kind != Node::map) {
        diagnostics_.push_back({source.at, "'<<' merges mappings: write <<: *name, where &name marks a mapping"});
        continue;
      }
      for (const Node::Entry& entry : source.value->entries) {
        if (map.find(entry.key) == nullptr) map.entries.push_back(entry);
      }
    }
  }

  std::vector<Diagnostic>& diagnostics_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, NodePtr> anchors_;
};

/// What pasting or an editor leaves in a file. YAML forbids or misreads it, and yaml-cpp's complaint names something
/// else.
std::optional<Diagnostic> stray_character(std::string_view text) {
  for (int number = 1; !text.empty(); ++number, text = after(text, '\n')) {
    const auto line = before(before(text, '\n'), '#');
    const auto at = [&](std::size_t offset) { return Position{number, static_cast<int>(offset) + 1}; };
    if (line.starts_with("```")) return Diagnostic{at(0), "this line is a Markdown fence: remove it"};
    if (const auto space = line.find("\xC2\xA0"); space != std::string_view::npos) {
      return Diagnostic{at(space), "this is a no-break space, as web pages have: type a plain space in its place"};
    }
    if (const auto tab = line.find('\t'); tab < line.find_first_not_of(" \t") && !trim(line).empty()) {
      return Diagnostic{at(tab), "this line is indented with a tab, which YAML forbids: use spaces"};
    }
  }
  return std::nullopt;
}

std::string_view advice_on(const YAML::Exception& error, std::string_view text) {
  const auto read = text.substr(0, static_cast<std::size_t>(std::max(error.mark.pos, 0)) + 1);
  if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || error.msg == YAML::ErrorMsg::ALIAS_NOT_FOUND)
    return R"(If this is no alias, put the pattern in quotes, as in "*-mini")";
  return contains(read.substr(read.rfind('\n') + 1), "${") && contains(error.msg, "flow")
             ? R"(Inside {} or [], put a variable in quotes: "${NAME}")"
             : "Check the indentation and quotes here and on the line above";
}

}  // namespace

const Node::Entry* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &*found;
}

std::shared_ptr<const Node> parse_yaml(std::string text, std::vector<Diagnostic>& diagnostics) {
  // yaml-cpp takes no lone CR for a line's end, so a first comment would swallow such a file whole.
  if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
  if (auto stray = stray_character(text)) {
    diagnostics.push_back(std::move(*stray));
    return std::make_shared<Node>();
  }
  try {
    TreeBuilder builder(diagnostics);
    std::istringstream input(text);
    YAML::Parser parser(input);
    // On some malformed input yaml-cpp yields empty documents without end.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) throw YAML::ParserException({}, "it has a stray ',' or too many documents");
    }
    return builder.root;
  } catch (const YAML::Exception& error) {
    diagnostics.push_back({position_of(error.mark), fmt::format("this is not valid YAML: {}. {}", printable(error.msg),
                                                                advice_on(error, text))});
    return std::make_shared<Node>();
  }
}

}  // namespace backstop
