#include "policies/clients/resend_marks.hpp"

#include "policies/timeouts.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

struct Counter {
  std::string_view header;
  std::string_view label;  // before the number
  int first;
};

struct CallId {
  std::string_view header;
  std::string_view beside;  // which must be there too
  bool is_unique;
};

constexpr std::array counters{
    Counter{"x-stainless-retry-count", "", 0},  // the OpenAI and Anthropic SDKs
    Counter{"amz-sdk-request", "attempt=", 1},  // boto3, and the other AWS SDKs
};

constexpr std::array call_ids{
    CallId{"amz-sdk-invocation-id", "amz-sdk-invocation-id", true},
    CallId{"x-client-request-id", "session-id", false},  // Codex, which keeps both for a whole conversation
};

}  // namespace

ResendMarks read_resend_marks(const std::function<std::string_view(std::string_view)>& header,
                              const KnownClient& client, std::string_view path) {
  ResendMarks marks{.unmarked_resends = path.ends_with(client.resends_only_to) ? client.unmarked_resends : 0};
  // The SDKs that declare their timeout so also count, though a first send may leave its 0 out.
  marks.has_counter = !header(read_timeout_header).empty() || !header(stainless_timeout_header).empty();
  for (const Counter& counter : counters) {
    const auto value = header(counter.header);
    const auto at = value.find(counter.label);
    if (value.empty() || at == std::string_view::npos) continue;
    const int sends = parse_number<int>(before(value.substr(at + counter.label.size()), ';')).value_or(0);
    marks.has_counter = true;
    marks.count = std::max(sends, counter.first) - counter.first;
  }
  for (const CallId& id : call_ids) {
    if (header(id.header).empty() || header(id.beside).empty()) continue;
    marks.call_id = std::string(header(id.header)).append(" ").append(header(id.beside));
    marks.id_is_unique = id.is_unique;
  }
  return marks;
}

}  // namespace backstop
