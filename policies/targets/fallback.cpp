#include "policies/targets/fallback.hpp"

#include "text/strings.hpp"

namespace backstop {
namespace {

/// The keys that name a file, a store, a container or earlier output, at any depth and in any dialect.
constexpr std::string_view stored_object_keys =
    // OpenAI
    "file_id,file_ids,vector_store_ids,container_id,skill_id,video_id,buffer_id,previous_response_id,"
    "encrypted_content,"
    // Anthropic
    "user_profile_id,fallback_credit_token,"
    // Google
    "cachedContent,cached_content,previous_interaction_id,continuationToken,continuation_token,"
    "fileSearchStoreNames,file_search_store_names,ragCorpus,rag_corpus,ragCorpora,rag_corpora,datastore";

/// Only a string counts, since a tool's schema may give one of these keys an object.
bool is_stored_object(std::string_view key, JsonView value) {
  const auto text = (value.is_array() ? value.front() : value).text();
  if (key == "type") return text == "item_reference";
  if (key == "id") return text.starts_with("rs_") || text.starts_with("audio_");  // reasoning or speech that was kept
  if (key == "prompt" || key == "container") return !value["id"].text().empty();
  if (key == "uri" || key == "fileUri" || key == "file_uri") {
    return text.starts_with("files/") || text.starts_with("gs:") || contains(text, "generativelanguage.googleapis.com");
  }
  return !text.empty() && lists_token(stored_object_keys, key);
}

}  // namespace

bool any_account_serves(const Dialect& dialect, const Operation& operation, std::string_view method,
                        std::string_view path) {
  if (&dialect == &generic_dialect()) return true;
  if (method == "POST") return operation.work != Work::lookup;
  return method == "GET" && (contains(path, "/models/") || ends_with_any(path, {"/models"}));
}

bool serves_work(const Target& fallback, const Dialect& dialect, const Operation& operation, std::string_view method,
                 std::string_view path) {
  if (fallback.model.empty() || operation.work == Work::generation || operation.stream != nullptr) return true;
  return method == "GET" && dialect.model_in_path(path).empty();
}

bool names_stored_object(std::string_view body) {
  // One pass over the strings. Text that only mentions a key has its quotes escaped.
  for (auto at = body.find('"'); at != std::string_view::npos; at = body.find('"')) {
    const auto quoted = JsonView(body.substr(at)).raw();
    if (quoted.empty()) break;
    body = trim(body.substr(at + quoted.size()));
    if (body.starts_with(':') && is_stored_object(JsonView(quoted).text(), JsonView(body.substr(1)))) return true;
  }
  return false;
}

}  // namespace backstop
