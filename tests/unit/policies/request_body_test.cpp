#include "policies/requests/side_effects.hpp"
#include "policies/targets/fallback.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(SideEffects, ABodyCanMakeInferenceAct) {
  for (const auto* body : {
           R"({"conversation":"c"})",
           R"({"background":true})",
           R"({"agent":"deep-research"})",
           R"({"environment":{"type":"remote"}})",
           R"({"thread":{"type":"create"}})",
           R"({"mcp_servers":[{"url":"u"}]})",
           R"({"tools":[{},{"type":"mcp"}]})",
           R"({"tools":[{"type":"mcp_server"}]})",
           R"({"tools":[{"mcpServers":[{}]}]})",
           R"({"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]})",
           R"({"input":[{"type":"tool_search_output","tools":[{"type":"mcp"}]}]})",
           R"({"input":[{"type":"mcp_approval_response","approve":true}]})",
           R"({"container":"c"})",
           R"({"container":{"id":"c"}})",
           R"({"tools":[{"type":"code_interpreter","container":"c"}]})",
           R"({"tools":[{"type":"shell","environment":{"type":"container_reference","container_id":"c"}}]})",
           R"({"tools":[{"environment":{"type":"container_auto","network_policy":{"type":"allowlist"}}}]})",
           R"({"tools":[{"container":{"type":"auto"}}],"previous_response_id":"r"})",
           R"({"input":[{"container_id":"c"}],"tools":[{"container":{"type":"auto"}}]})",
       }) {
    EXPECT_TRUE(can_act(JsonView(body))) << body;
  }
}

TEST(SideEffects, WhatOnlyLooksLikeOneIsNone) {
  for (const auto* body : {
           R"({"mcp_servers":[],"conversation":null})",
           R"({"background":false,"input":"\"background\":true"})",
           R"({"prompt":"a logo","background":"transparent"})",
           R"({"container":{"skills":[{}]}})",
           R"({"tools":[{"type":"shell","environment":{"type":"local"}}],"previous_response_id":"r"})",
           R"({"tools":[{"container":{"type":"auto","network_policy":{"type":"disabled"}}}]})",
           R"({"tools":[{"type":"computer_use_preview","environment":"browser"}]})",
           R"({"tools":[{"type":"function","parameters":{"properties":{"container":"x","type":"mcp"}}}]})",
           R"({"messages":[{"content":[{"type":"tool_use","input":{"type":"mcp"}}]}]})",
           R"({"input":[{"type":"mcp_list_tools","tools":[{"name":"n"}]},{"approve":false}]})",
       }) {
    EXPECT_FALSE(can_act(JsonView(body))) << body;
  }
}

TEST(StoredObjects, AreFoundAtAnyDepth) {
  for (const auto* body : {
           R"({"input":[{"encrypted_content" : "A"}]})",
           R"({"prompt":{"id":"p"}})",
           R"({"previous_interaction_id":"i"})",
           R"({"input":[{"type":"item_reference","id":"x"}]})",
           R"({"input":[{"type":"reasoning","id":"rs_1"}]})",
           R"({"tools":[{"container":{"file_ids":["f"]}}]})",
           R"({"container":{"skills":[{"skill_id":"s"}]}})",
           R"({"tools":[{"fileSearch":{"fileSearchStoreNames":["s"]}}]})",
           R"({"messages":[{"audio":{"id":"audio_1"}}]})",
           R"({"fileData":{"fileUri":"https://generativelanguage.googleapis.com/v1beta/files/f"}})",
       }) {
    EXPECT_TRUE(stored_object_in(body).has_value()) << body;
  }
}

TEST(StoredObjects, AreNotPublicUrlsOrMereWords) {
  for (const auto* body : {
           R"({"include":["reasoning.encrypted_content"],"encrypted_content":null})",
           R"({"prompt":"file_id"})",
           R"({"fileData":{"fileUri":"https://www.youtube.com/watch?v=1"}})",
           R"({"text":"\"file_id\":\"f\"})",
       }) {
    EXPECT_FALSE(stored_object_in(body).has_value()) << body;
  }
}

}  // namespace

}  // namespace backstop::test
