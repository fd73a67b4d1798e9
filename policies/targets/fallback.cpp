#include "policies/targets/fallback.hpp"

#include <array>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_object_id = 200;

/// The keys that name a file, a store, a container or earlier output, at any depth and in any dialect.
// clang-format off
constexpr auto stored_object_keys = std::to_array<std::string_view>({
    // OpenAI
    "file_id", "file_ids", "vector_store_ids", "container_id", "skill_id", "video_id", "buffer_id",
    "previous_response_id", "encrypted_content",
    // Anthropic
    "user_profile_id", "fallback_credit_token",
    // Google
    "cachedContent", "cached_content", "previous_interaction_id", "continuationToken", "continuation_token",
    "fileSearchStoreNames", "file_search_store_names", "ragCorpus", "rag_corpus", "ragCorpora", "rag_corpora", "datastore",
});
// clang-format on

/// Only a string counts, since a tool's schema may give one of these keys an object.
bool is_stored_object(std::string_view key, JsonView value) {
  const auto text = [&] { return (value.is_array() ? value.front() : value).text(); };
  if (key == "type") return text() == "item_reference";
  if (key == "id") return text().starts_with("rs_") || text().starts_with("audio_");  // kept reasoning or speech
  if (key == "prompt" || key == "container") return !value["id"].text().empty();
  if (key == "uri" || key == "fileUri" || key == "file_uri") {
    const auto uri = text();
    return uri.starts_with("files/") || uri.starts_with("gs:") || contains(uri, "generativelanguage.googleapis.com");
  }
  return std::ranges::any_of(stored_object_keys, [&](auto known) { return iequals(known, key); }) && !text().empty();
}

}  // namespace

bool any_account_serves(const Dialect& dialect, const Operation& operation, std::string_view method,
                        std::string_view path) {
  if (&dialect == &generic_dialect()) return true;
  if (method == "POST") return operation.work != Work::lookup;
  return method == "GET" && (contains(path, "/models/") || ends_with_any(path, {"/models"}));
}

std::optional<StoredObject> stored_object_at(std::string_view path) {
  for (const auto* collection : {"/responses/", "/completions/", "/interactions/", "/containers/", "/files/"}) {
    if (const auto id = segment_after(path, collection); !id.empty()) return StoredObject{std::string(before(id, ':'))};
  }
  return std::nullopt;
}

std::optional<StoredObject> stored_object_in(std::string_view body) {
  // One pass over the strings. Text that only mentions a key has its quotes escaped.
  for (auto at = body.find('"'); at != std::string_view::npos; at = body.find('"')) {
    const auto quoted = JsonView(body.substr(at)).raw();
    if (quoted.empty()) break;
    body = trim(body.substr(at + quoted.size()));
    if (!body.starts_with(':')) continue;
    const auto key = quoted.substr(1, quoted.size() - 2);
    const JsonView value(body.substr(1));
    if (!is_stored_object(key, value)) continue;
    const auto id = (value.is_array() ? value.front() : value.is_object() ? value["id"] : value).text();
    return StoredObject{std::string(key == "type" ? "" : id.substr(0, longest_object_id)),
                        lists_token("type,id,encrypted_content,container,container_id", key)};
  }
  return std::nullopt;
}

}  // namespace backstop
