#include "policies/requests/side_effects.hpp"

#include "policies/idempotency.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int deepest_namespace = 4;

bool is_stateful(std::string_view key, JsonView value) {
  if (key == "background") return value.raw() == "true";  // an image's background is a colour
  if (key == "container") return (value.is_object() ? value["id"] : value).is_set();
  return lists_token("conversation,thread,agent,environment,mcp_servers", key) && value.is_set();
}

}  // namespace

void Reach::read_tools(JsonView tools, int depth) {
  for (const auto& tool : tools) {
    for (const auto& [key, value] : tool.value) {
      if (key == "type") acts_ |= value.text().starts_with("mcp");
      if (key == "mcpServers" || key == "mcp_servers") acts_ |= value.is_set();
      if (key == "container") acts_ |= value.is_string();
      if (key == "container" || key == "environment") read_container(value);
      if (key == "tools" && depth < deepest_namespace) read_tools(value, depth + 1);
    }
  }
}

void Reach::read_container(JsonView container) {
  const auto network = container["network_policy"]["type"].text();
  acts_ |= container["container_id"].is_set() || (!network.empty() && network != "disabled");
  asks_for_container_ |= container["type"].text().ends_with("auto");
}

void Reach::read_input(JsonView items) {
  for (const auto& item : items) {
    for (const auto& [key, value] : item.value) {
      if (key == "tools") read_tools(value);
      if (key == "approve") acts_ |= value.is_set();  // lets an MCP call go ahead
      if (key == "container_id") has_earlier_container_ |= value.is_set();
      if (key == "environment") has_earlier_container_ |= value["container_id"].is_set();
    }
  }
}

Reach& Reach::read(JsonView request) {
  for (const auto& [key, value] : request) {
    if (key == "tools") read_tools(value);
    if (key == "input" && value.is_array()) read_input(value);
    if (key == "previous_response_id" && value.is_set()) has_earlier_container_ = true;
    acts_ |= is_stateful(key, value);
  }
  return *this;
}

bool is_repeatable(const Policy& policy, std::string_view method, const Operation& operation,
                   const std::function<bool()>& body_can_act) {
  if (policy.repeatable) return *policy.repeatable;
  return is_idempotent(method) || operation.work == Work::lookup || (operation.is_inference() && !body_can_act());
}

}  // namespace backstop
