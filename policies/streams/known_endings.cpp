#include "policies/streams/known_endings.hpp"

#include <algorithm>
#include <array>

#include "policies/route.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {

/// Names of events, with commas between them, and * for any run of characters.
struct KnownEnding::Kind {
  std::string_view opening;
  std::string_view parts;  // whose end is not the stream's
};

namespace {

constexpr int most_events_before_an_opening = 4;

// The names in brackets are ours, for events that have none.
constexpr auto stream_kinds = std::to_array<KnownEnding::Kind>({
    // OpenAI's Assistants, transcription, speech and images
    {"thread.created,thread.run.*,thread.message.*", "thread.message.*,thread.run.step.*"},
    {"transcript.text.*,speech.audio.*,image_*.partial_image"},
    // Gemini's Interactions; Mistral's transcription and conversations; Cohere's two versions
    {"interaction.created,interaction.start", "step.*,content.*"},
    {"transcription.language,transcription.text.*"},
    {"conversation.response.started", "tool.*,agent.*"},
    {"message-start,stream-start", "content-*,tool-*,citation-*"},
    // The grammars that we read, on a path that does not show them
    {"message_start", "content_block_*"},
    {"response.created", "response.*.*"},
    {"[chunk]"},
});

/// Unrelated APIs open their streams alike, so any of these closes any kind.
constexpr std::string_view closing_names =
    "[DONE],[finish],*done,*end,*stop,*finish,*finished,*complete,*completed,*requires_action,*failed,*cancelled,"
    "*expired,*.error";

bool is_among(std::string_view patterns, std::string_view name) {
  for (; !patterns.empty(); patterns = after(patterns, ',')) {
    if (matches_glob(before(patterns, ','), name)) return true;
  }
  return false;
}

/// For a chunk of chat, Gemini or Ollama.
std::string_view name_of_chunk(JsonView data) {
  std::string_view name;
  for (const auto& [key, value] : data) {
    if (key == "done" && data["model"].exists()) return value.is_set() ? "[finish]" : "[chunk]";
    if (key == "promptFeedback" && value["blockReason"].is_set()) return "[finish]";
    if (key != "choices" && key != "candidates") continue;
    for (const auto& [unused, choice] : value) {
      if (choice["finish_reason"].is_set() || choice["finishReason"].is_set()) return "[finish]";
      if (choice["delta"].exists() || choice["finish_reason"].exists() || choice["content"]["parts"].exists())
        name = "[chunk]";
    }
  }
  return name;
}

std::string_view name_of_event(const Event& event) {
  if (trim(event.data) == "[DONE]") return "[DONE]";
  const JsonView data(event.data);
  for (const auto name : {name_of_chunk(data), event.name, data["type"].text()}) {
    if (!name.empty()) return name;
  }
  return data["event_type"].text();
}

const KnownEnding::Kind* kind_opened_by(std::string_view name) {
  const auto* found = std::ranges::find_if(
      stream_kinds, [name](const KnownEnding::Kind& kind) { return is_among(kind.opening, name); });
  return found == stream_kinds.end() ? nullptr : found;
}

}  // namespace

void KnownEnding::note(const Event& event, bool is_complete) {
  if (is_settled() || event.data.empty() || event.name == "ping") return;
  const auto name = name_of_event(event);
  if (kind_ == nullptr) kind_ = kind_opened_by(name);
  if (kind_ == nullptr) {
    ++strangers_;
    return;
  }
  const auto closes = [this](std::string_view each) {
    return is_among(closing_names, each) && !is_among(kind_->parts, each);
  };
  // With no blank lines between them, all of a stream's events are one.
  const auto last_line = event.data.substr(event.data.rfind('\n') + 1);
  is_closed_ = closes(name) || (last_line.size() < event.data.size() && closes(name_of_event({.data = last_line})));
  // A name comes at an event's start, but a finish reason may come at its end.
  const bool may_hide_closing = !is_complete && (name.empty() || name == "[chunk]");
  may_be_closed_ = may_hide_closing || (may_be_closed_ && name.empty());
}

bool KnownEnding::is_settled() const { return is_closed_ || strangers_ >= most_events_before_an_opening; }

}  // namespace backstop
