"""An agent whose model calls and tool calls both go through Backstop.

    export ANTHROPIC_API_KEY=... ORDERS_URL=https://orders.example.com
    backstop run --config config/examples/agent.yaml -- python examples/agent.py "Order a blue mug"

It has no retry, timeout or error handling of its own.
"""

import json
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from anthropic import Anthropic
from anthropic.types import MessageParam, ToolParam, ToolResultBlockParam, ToolUseBlock

ORDERS = os.environ["ANTHROPIC_BASE_URL"].removesuffix("/anthropic") + "/orders"
PATHS = {"search": "/search", "order": "/orders"}
TOOLS: list[ToolParam] = [
    {"name": "search", "input_schema": {"type": "object", "properties": {"query": {"type": "string"}}}},
    {"name": "order", "input_schema": {"type": "object", "properties": {"sku": {"type": "string"}}}},
]


def run_tool(use: ToolUseBlock) -> ToolResultBlockParam:
    # The model's own id for the call is the key, so running this block again cannot order twice.
    headers = {"Idempotency-Key": use.id, "Backstop-Tool-Use-Id": use.id, "Content-Type": "application/json"}
    try:
        with urlopen(Request(ORDERS + PATHS[use.name], json.dumps(use.input).encode(), headers)) as answer:
            return {"type": "tool_result", "tool_use_id": use.id, "content": answer.read().decode()}
    except HTTPError as failure:
        block: ToolResultBlockParam = json.load(failure)  # error_format has made it a tool_result
        return block


def main(task: str) -> None:
    client = Anthropic()
    messages: list[MessageParam] = [{"role": "user", "content": task}]
    while True:
        answer = client.messages.create(model="claude-haiku-4-5", max_tokens=1024, tools=TOOLS, messages=messages)
        if answer.stop_reason != "tool_use":
            print(*(block.text for block in answer.content if block.type == "text"))
            return
        messages.append({"role": "assistant", "content": answer.content})
        messages.append({"role": "user", "content": [run_tool(b) for b in answer.content if b.type == "tool_use"]})


if __name__ == "__main__":
    main(sys.argv[1])
