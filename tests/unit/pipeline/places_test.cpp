#include <regex.h>

#include "policies/targets/regions.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

class Places : public PipelineTest {
 protected:
  void use(std::string_view routes, const std::string& aws_region = "") {
    Context context;
    context.environment = [&](const std::string& name) {
      return name == "AWS_REGION" ? std::optional{aws_region} : std::nullopt;
    };
    const LoadedSettings loaded = load_settings(fmt::format("routes: {{{}}}", routes), "policy", context);
    loaded.throw_errors();
    sidecar.reload(loaded.settings);
  }

  /// The host and the path that the last attempt went to, or our own error's code.
  std::string where(std::string path, std::deque<Script> scripts = {json(200)}) {
    vendor.seen.clear();
    vendor.play(std::move(scripts));
    call(post(std::move(path)));
    return vendor.seen.empty() ? std::string(sidecar.last_trace.own_error)
                               : vendor.seen.back().host + vendor.seen.back().request.target;
  }
};

TEST(RegionName, IsExactlyWhatThePatternAllows) {
  regex_t pattern;
  ASSERT_EQ(regcomp(&pattern, "^[a-z]+(-[a-z]+)*(-[a-z]*[0-9]+)?$", REG_EXTENDED | REG_NOSUB), 0);
  const OnExit free_it([&] { regfree(&pattern); });
  constexpr std::string_view letters = "a1-.A";
  std::vector<std::string> names{""};
  for (std::size_t i = 0; names[i].size() < 6; ++i) {
    for (const char letter : letters) names.push_back(names[i] + letter);
  }
  for (const std::string& name : names)
    ASSERT_EQ(is_region_name(name), regexec(&pattern, name.c_str(), 0, nullptr, 0) == 0) << name;
}

TEST_F(Places, VertexsHostFollowsThePath) {
  use("vertex: {}");
  const auto host_for = [&](std::string_view location) {
    return std::string(before(
        where(fmt::format("/vertex/v1/projects/p/locations/{}/publishers/google/models/m:generateContent", location)),
        '/'));
  };
  EXPECT_EQ(host_for("europe-west4"), "europe-west4-aiplatform.googleapis.com");
  EXPECT_EQ(host_for("global"), "aiplatform.googleapis.com");
  EXPECT_EQ(host_for("eu"), "aiplatform.eu.rep.googleapis.com");
  for (const auto* junk : {"evil.test%23", "a@evil", "x.y", "us-central1-"}) EXPECT_EQ(host_for(junk), "bad_region");
  EXPECT_EQ(where("/vertex/v1/publishers/google/models/m:generateContent"),
            "aiplatform.googleapis.com/v1/publishers/google/models/m:generateContent");
  for (int i = 0; i < 100; ++i)
    ASSERT_EQ(host_for(fmt::format("a-{}", i)), fmt::format("a-{}-aiplatform.googleapis.com", i));
}

TEST_F(Places, ARegionOrAProjectOfThePolicyReplacesThePaths) {
  const std::string path =
      "/vertex/v1/projects/p/locations/us-east5/publishers/anthropic/models/m:rawPredict?x=/projects/q";
  use("vertex: {fallbacks: [{region: europe-west1}, {project: spare}]}");
  EXPECT_EQ(where(path, {json(500), json(200)}),
            "europe-west1-aiplatform.googleapis.com/v1/projects/p/locations/europe-west1/publishers/anthropic/models/"
            "m:rawPredict?x=/projects/q");
  EXPECT_EQ(where(path, {json(500), json(500), json(200)}),
            "us-east5-aiplatform.googleapis.com/v1/projects/spare/locations/us-east5/publishers/anthropic/models/"
            "m:rawPredict?x=/projects/q");
}

TEST_F(Places, BedrocksHostFollowsItsRegionAndItsEndpoint) {
  use("bedrock: {region: EU-west-1}", "us-west-2");
  EXPECT_EQ(where("/bedrock/model/arn%3Aa%2Fb/converse"),
            "bedrock-runtime.eu-west-1.amazonaws.com/model/arn%3Aa%2Fb/converse");
  EXPECT_EQ(sidecar.last_trace.model, "arn:a/b");
  EXPECT_EQ(where("/bedrock/anthropic/v1/messages"), "bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages");
  use("bedrock: {fallbacks: [{model: 'arn:b/c'}]}", "us-west-2");
  EXPECT_EQ(where("/bedrock/model/m/converse", {json(500), json(200)}),
            "bedrock-runtime.us-west-2.amazonaws.com/model/arn%3Ab%2Fc/converse");
  use("bedrock: {}");
  EXPECT_EQ(where("/bedrock/model/m/converse"), "no_region");
}

TEST_F(Places, ALookAlikeHasItsOwnPathForV1UnlessThePolicyNamesAnUpstream) {
  use("groq: {}, deepseek: {}, fast: {vendor: zai}, xai: {upstream: 'http://own/base'}");
  EXPECT_EQ(where("/groq/v1/chat/completions"), "api.groq.com/openai/v1/chat/completions");
  EXPECT_EQ(where("/groq/openai/v1/chat/completions"), "api.groq.com/openai/v1/chat/completions");
  EXPECT_EQ(where("/deepseek/v1/chat/completions", {json(500), json(200)}), "api.deepseek.com/chat/completions");
  EXPECT_EQ(requests(), 2U);
  EXPECT_EQ(where("/fast/v1/models"), "api.z.ai/api/paas/v4/models");
  EXPECT_EQ(where("/xai/v1/chat/completions"), "own/v1/chat/completions");
}

TEST_F(Places, ACloudIsSentNoKeyThatIsPlainlyAnothers) {
  use("bedrock: {region: us-east-1}");
  vendor.play({json(200)});
  EXPECT_EQ(call(post("/bedrock/anthropic/v1/messages", "{}", {{"x-api-key", "sk-ant-1"}})).status, 401);
  EXPECT_EQ(requests(), 0U);
}

}  // namespace
}  // namespace backstop::test
