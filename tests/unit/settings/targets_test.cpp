#include <fmt/format.h>
#include <fmt/ranges.h>

#include "proxy/settings/settings.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

/// Its errors, or else its warnings.
std::string said_of(std::string_view route) {
  const LoadedSettings loaded = load_settings(fmt::format("routes:\n  anthropic:\n    {}", route), "p");
  return fmt::to_string(fmt::join(loaded.errors.empty() ? loaded.warnings : loaded.errors, "\n"));
}

TEST(TargetKeys, ASlipIsNamedByItsLine) {
  for (const auto& [route, words] : std::initializer_list<std::pair<const char*, const char*>>{
           {"pool: []", "lists no member"},
           {"pool: [{name: a, auth: caller}, {name: a, auth: caller}]", "two targets are named a"},
           {"pool: [{model: a, models: {b: c}}]", "both model and models"},
           {"pool: [{models: {a: 'b*'}}]", "only where its key has one"},
           {"pool: [{name: a, weight: 0}]", "out of range"},
           {"fallbacks: [{name: a, weight: 2}]", "unknown key 'weight'"},
           {"pool: [{vendor: generic}]", "needs 'upstream'"},
           {"auth: {profile: a}", "needs 'type'"},
           {"auth: {type: google, profile: a}", "means nothing to type google"},
           {"auth: command", "needs 'run'"},
           {"auth: {type: command, run: gcloud auth}", "takes a list of words"},
           {"pool: [{vendor: vertex, region: a.b}]", "is not a region"},
           {"pool: [{name: a}]", "warning: a of route anthropic has no key"},
           {"pool: [{vendor: gemini, auth: google}]", "warning: member 1 of route anthropic can take none"},
           {"pool: [{vendor: vertex, region: us, auth: google}]", "it has no project"},
           {"pool: [{vendor: bedrock, region: us-east-1, auth: aws}]", "give it models"},
       }) {
    EXPECT_THAT(said_of(route), ::testing::AllOf(::testing::StartsWith("p:3:"), HasSubstr(words))) << route;
  }
}

TEST(TargetKeys, TheRoutesCredentialGoesOnlyToItsOwnUpstreamAndOnlyInWantOfAnother) {
  const LoadedSettings loaded = load_settings(
      "routes: {bedrock: {auth: AWS, request_headers: {x-team: a}, pool: [{model: m}, {request_headers: "
      "{authorization: k}}, "
      "{region: us-west-2}, {vendor: bedrock}, {upstream: 'https://other'}]}}",
      "p");
  std::string inherited;
  for (const Target& target : loaded.settings.routes.at(0).targets) inherited += target.auth.has_source() ? 'y' : 'n';
  EXPECT_EQ(inherited, "ynnnn");
}

TEST(TargetKeys, ARouteWithNoUseForARegionRefusesOne) {
  EXPECT_THAT(said_of("region: us-east-1"), HasSubstr("route anthropic: has a region"));
}

}  // namespace
}  // namespace backstop::test
