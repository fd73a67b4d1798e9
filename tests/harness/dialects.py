"""What each vendor sends, as far as its SDKs care."""

import json
from dataclasses import dataclass


def data(event):
    return f"data: {json.dumps(event)}\n\n"


def typed(kind, **members):
    return f"event: {kind}\n" + data({"type": kind, **members})


@dataclass
class Dialect:
    """Every answer says "Hello", or calls the tool "Hello"."""

    base_path: str
    plain: dict
    preamble: list
    text: list
    tool_call: list
    ending: list
    overloaded: str
    spent_quota: dict
    stream_headers: dict | None = None

    @property
    def whole_stream(self):
        return self.preamble + self.text + self.ending


def chat_chunk(delta, finish_reason=None):
    return data({"id": "c", "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def gemini_chunk(part, **more):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}


def error(message, **fields):
    return {"type": "error", "error": {"message": message, **fields}}


MESSAGE = {
    "id": "m",
    "type": "message",
    "role": "assistant",
    "model": "m",
    "usage": {"input_tokens": 1, "output_tokens": 1},
}
PER_DAY = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}

OPENAI = Dialect(
    base_path="/v1",
    plain={"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}]},
    preamble=[chat_chunk({"role": "assistant", "content": ""})],
    text=[chat_chunk({"content": "Hel"}), chat_chunk({"content": "lo"})],
    tool_call=[chat_chunk({"tool_calls": [{"index": 0, "id": "t", "function": {"name": "Hello", "arguments": "{}"}}]})],
    ending=[chat_chunk({}, "stop"), "data: [DONE]\n\n"],
    overloaded=data({"error": {"type": "server_error", "message": "overloaded"}}),
    spent_quota=error("no credit", type="insufficient_quota"),
)
OUTPUT = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]}

RESPONSES = Dialect(
    base_path="/v1",
    plain={
        "status": "completed",
        "object": "response",
        "output": [OUTPUT],
    },
    preamble=[typed("response.created", response={}), typed("response.in_progress", response={})],
    text=[typed("response.output_text.delta", delta=part) for part in ("Hel", "lo")],
    tool_call=[typed("response.output_item.added", item={"type": "function_call", "name": "Hello"})],
    ending=[typed("response.completed", response={"id": "r", "status": "completed"})],
    overloaded=typed("error", error={"type": "service_unavailable_error", "message": "overloaded"}),
    spent_quota=OPENAI.spent_quota,
)
ANTHROPIC = Dialect(
    base_path="",
    plain={**MESSAGE, "content": [{"type": "text", "text": "Hello"}], "stop_reason": "end_turn"},
    preamble=[
        typed("message_start", message={**MESSAGE, "content": []}),
        typed("ping"),
        typed("content_block_start", index=0, content_block={"type": "text", "text": ""}),
    ],
    text=[typed("content_block_delta", index=0, delta={"type": "text_delta", "text": part}) for part in ("Hel", "lo")],
    tool_call=[
        typed(
            "content_block_start", index=1, content_block={"type": "tool_use", "id": "t", "name": "Hello", "input": {}}
        )
    ],
    ending=[
        typed("content_block_stop", index=0),
        typed("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 2}),
        typed("message_stop"),
    ],
    overloaded=typed("error", error={"type": "overloaded_error", "message": "Overloaded"}),
    spent_quota=error("limit", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
)
GEMINI = Dialect(
    base_path="",
    plain=gemini_chunk({"text": "Hello"}, finishReason="STOP"),
    preamble=[],
    text=[data(gemini_chunk({"text": part})) for part in ("Hel", "lo")],
    tool_call=[data(gemini_chunk({"functionCall": {"name": "Hello", "args": {}}}))],
    ending=[data(gemini_chunk({"text": ""}, finishReason="STOP"))],
    overloaded=data({"error": {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}}),
    spent_quota=error("quota", code=429, status="RESOURCE_EXHAUSTED", details=[PER_DAY]),
)
DIALECTS = {"openai": OPENAI, "responses": RESPONSES, "anthropic": ANTHROPIC, "gemini": GEMINI}
