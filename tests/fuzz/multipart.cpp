// A fingerprint ignores the boundary, and nothing else.
#include "proxy/pipeline/call/dedupe/fingerprint.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/sidecar.hpp"
#include "tests/support/virtual_loop.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

std::string fingerprint(std::string_view type, std::string_view body) {
  static VirtualLoop loop;
  const Request request = post("/v1/files", body, {{"Content-Type", type}});
  return loop.run(fingerprint_of(request));
}

/// Each '|' in `parts` stands for a delimiter.
std::string fingerprint_with(const std::string& boundary, std::string_view parts) {
  std::string body;
  for (const char c : parts) body += c == '|' ? "--" + boundary : std::string(1, c);
  return fingerprint("multipart/form-data; boundary=" + boundary, body);
}

}  // namespace

void fuzz(std::string_view input) {
  fingerprint(before(input, '\n'), after(input, '\n'));
  if (contains(input, "--a") || contains(input, "--Z")) return;
  const std::string original = fingerprint_with("ab", input);
  require(original == fingerprint_with("Z9", input));
  require(original != fingerprint_with("ab", std::string(input) + "|"));
  require(original != fingerprint_with("ab", "x" + std::string(input)));
}

}  // namespace backstop::test
