#include "policies/retry/side_effects.hpp"

#include "policies/idempotency.hpp"
#include "policies/text/strings.hpp"

namespace backstop {
namespace {

bool is_stateful(std::string_view key, JsonView value) {
  if (key == "background") return value.raw() == "true";  // an image's background is a colour
  if (key == "container") return (value.is_object() ? value["id"] : value).is_set();
  return lists_token("conversation,thread,agent,environment,mcp_servers", key) && value.is_set();
}

/// How far a request's tools reach. It reads only where tools are declared, since a function's schema or its
/// arguments may hold any word.
struct Reach {
  static constexpr int deepest_namespace = 4;

  bool acts = false;
  bool asks_for_container = false;  // which the vendor takes from earlier in the conversation if it can
  bool has_earlier_container = false;

  void read_tools(JsonView tools, int depth = 0) {
    for (const auto& tool : tools) {
      for (const auto& [key, value] : tool.value) {
        if (key == "type") acts |= value.text().starts_with("mcp");
        if (key == "mcpServers" || key == "mcp_servers") acts |= value.is_set();
        if (key == "container") acts |= value.is_string();
        if (key == "container" || key == "environment") read_container(value);
        if (key == "tools" && depth < deepest_namespace) read_tools(value, depth + 1);
      }
    }
  }

  void read_container(JsonView container) {
    const auto network = container["network_policy"]["type"].text();
    acts |= container["container_id"].is_set() || (!network.empty() && network != "disabled");
    asks_for_container |= container["type"].text().ends_with("auto");
  }

  void read_input(JsonView items) {
    for (const auto& item : items) {
      for (const auto& [key, value] : item.value) {
        if (key == "tools") read_tools(value);
        if (key == "approve") acts |= value.is_set();  // lets an MCP call go ahead
        if (key == "container_id") has_earlier_container |= value.is_set();
        if (key == "environment") has_earlier_container |= value["container_id"].is_set();
      }
    }
  }
};

}  // namespace

bool is_repeatable(const Policy& policy, std::string_view method, const Operation& operation, std::string_view body) {
  if (policy.repeatable) return *policy.repeatable;
  return is_idempotent(method) || (operation.inference && !can_act(JsonView(without_byte_order_mark(body))));
}

bool can_act(JsonView request) {
  Reach reach;
  for (const auto& [key, value] : request) {
    if (key == "tools") reach.read_tools(value);
    if (key == "input" && value.is_array()) reach.read_input(value);
    if (key == "previous_response_id" && value.is_set()) reach.has_earlier_container = true;
    if (is_stateful(key, value)) return true;
  }
  return reach.acts || (reach.asks_for_container && reach.has_earlier_container);
}

}  // namespace backstop
