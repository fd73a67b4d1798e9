#include "proxy/core/fact_headers.hpp"

namespace backstop {

void write_facts(ResponseHead& head) {
  Headers& headers = head.headers;
  if (!head.stop_reason.empty()) headers.set("Backstop-Stop-Reason", head.stop_reason);
  if (!head.upstream.empty()) headers.set("Backstop-Upstream", head.upstream);
  if (head.replayed) headers.set("Idempotent-Replayed", "true");
  if (!head.gave_up) return;

  const Verdict& verdict = head.verdict;
  if (verdict.hint && (verdict.held_back() || verdict.hint_in_body)) {
    headers.set("Retry-After", std::to_string(seconds_rounded_up(*verdict.hint)));
  }
  if (const auto wait = head.gave_up->retry_after) {
    headers.remove("retry-after-ms");
    headers.set("Retry-After",
                std::to_string(seconds_rounded_up(std::max({*wait, verdict.hint.value_or(0s), Duration{1s}}))));
  }
  if (head.gave_up->stops_client) headers.set("x-should-retry", "false");
  if (const int status = head.gave_up->final_status.value_or(head.status); status != head.status) {
    headers.set(original_status_header, std::to_string(std::exchange(head.status, status)));
    head.reason.clear();
    if (headers.find(aws_error_header))
      headers.set(aws_error_header, "GaveUpException");  // AWS's SDKs retry by name too
  }
  headers.set("Backstop-Gave-Up", name_of(head.gave_up->reason));
}

}  // namespace backstop
