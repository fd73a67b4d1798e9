"""Requests as the SDKs send them, and answers as the vendors do. No build is trained on any of this."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from tests.harness.aws import frame

MARK = "@t" + "0" * 16
PROSE = "the of and to in is that for it as with was on be by at this order invoice customer refund"
WORDS = [*PROSE.split(), '"quoted"', "déjà", "\n\n", "`code()`", "{}", "1,250.00", "東京"]
dice = random.Random(1)

COMMON = "Host: 127.0.0.1\nAccept-Encoding: gzip, deflate\nConnection: keep-alive\nContent-Type: application/json\n"
STAINLESS = """\
Accept: application/json
X-Stainless-Lang: python
X-Stainless-Package-Version: 2.29.0
X-Stainless-OS: Linux
X-Stainless-Arch: x64
X-Stainless-Runtime: CPython
X-Stainless-Runtime-Version: 3.12.3
X-Stainless-Async: false
x-stainless-retry-count: 0
x-stainless-read-timeout: 600
"""
OPENAI_SDK = f"{STAINLESS}User-Agent: OpenAI/Python 2.29.0\nAuthorization: Bearer {'k' * 164}\n"
ANTHROPIC_SDK = (
    f"{STAINLESS}User-Agent: Anthropic/Python 1.4.0\nx-api-key: {'k' * 108}\nanthropic-version: 2023-06-01\n"
)
GOOGLE_SDK = f"Accept: */*\nUser-Agent: google-genai-sdk/1.68.0 gl-python/3.12.3\nx-goog-api-key: {'k' * 39}\n"
BOTO3 = "User-Agent: Boto3/1.43.0 md/Botocore#1.43.0 lang/python#3.12.3\namz-sdk-request: attempt=1\n"

ANSWERED = """\
Date: Mon, 10 Mar 2025 01:31:23 GMT
strict-transport-security: max-age=31536000; includeSubDomains; preload
X-Content-Type-Options: nosniff
"""
BY_CLOUDFLARE = ANSWERED + "cf-cache-status: DYNAMIC\nCF-RAY: 91df3b7a2c8e4f60-AMS\n"
BY_OPENAI = f"""{BY_CLOUDFLARE}\
access-control-expose-headers: X-Request-ID
openai-organization: example-org
openai-processing-ms: 412
openai-version: 2020-10-01
x-ratelimit-limit-requests: 10000
x-ratelimit-limit-tokens: 30000000
x-ratelimit-remaining-requests: 9999
x-ratelimit-remaining-tokens: 29999512
x-ratelimit-reset-requests: 6ms
x-ratelimit-reset-tokens: 0s
x-request-id: req_5f3c1a9d7e2b4c6a8d0f1e3b5a7c9d2e
"""
BY_ANTHROPIC = BY_CLOUDFLARE + "request-id: req_011CRa7bq2ZkVd5tY3mN8xWp\n"
for kind, limit in [
    ("requests", 10_000),
    ("tokens", 30_000_000),
    ("input-tokens", 25_000_000),
    ("output-tokens", 5_000_000),
]:
    for part, value in [("limit", limit), ("remaining", limit - 1), ("reset", "2025-03-10T01:31:24Z")]:
        BY_ANTHROPIC += f"anthropic-ratelimit-{kind}-{part}: {value}\n"


def text(length):
    words = dice.choices(WORDS, k=length // 4)
    return " ".join(words)[:length]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def data(event):
    return f"data: {compact(event)}\n\n"


def typed(kind, **members):
    return f"event: {kind}\n" + data({"type": kind, **members})


@dataclass
class Shape:
    name: str
    path: str
    sdk: str
    body: object  # of the turns, as pairs of a role and a text
    answer_headers: str
    whole: dict
    opening: str | bytes
    events: list
    ending: str | bytes
    stream_path: str = ""  # where the path asks for a stream, and not the body
    media_type: str = "text/event-stream"

    def save(self, folder):
        parts = [self.answer_headers.replace("\n", "\r\n"), compact(self.whole), self.media_type]
        write_records(folder / self.name, [*parts, self.opening, self.ending, *self.events])

    def body_of(self, kilobytes, streams):
        turns, size = [], 0
        while size < kilobytes * 1024 - 400:
            turns.append(
                (["user", "assistant"][len(turns) % 2], text(min(dice.randint(100, 1500), kilobytes * 1024 - size)))
            )
            size += len(compact(turns[-1]).encode()) + 20
        return compact(self.body(turns) | ({"stream": True} if streams and not self.stream_path else {})).encode()

    def request(self, kilobytes, headers):
        streams = "x-short-stream" in headers or "x-events-per-second" in headers
        body, path = self.body_of(kilobytes, streams), self.stream_path if streams and self.stream_path else self.path
        head = f"POST {path} HTTP/1.1\n{COMMON}{self.sdk}x-shape: {self.name}\n{headers}Content-Length: {len(body)}\n\n"
        return head.replace("\n", "\r\n").encode() + body


def write_records(file: Path, records):
    encoded = [each if isinstance(each, bytes) else each.encode() for each in records]
    file.write_bytes(b"".join(b"%d\n%s" % (len(each), each) for each in encoded))


def messages(turns):
    return [{"role": role, "content": words} for role, words in turns]


def chat(name, path, more_in_choice=None):
    head = {"id": "chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG", "object": "chat.completion.chunk", "created": 1741570283}
    head |= {"model": "gpt-4o-2024-08-06", "service_tier": "default", "system_fingerprint": "fp_fc9f1d7035"}
    usage = {
        "prompt_tokens": 488,
        "completion_tokens": 160,
        "total_tokens": 648,
        "prompt_tokens_details": {"cached_tokens": 0},
    }

    def chunk(delta, finish=None):
        choice = {**(more_in_choice or {}), "index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return data({**head, "choices": [choice], "usage": None, "obfuscation": "x" * dice.randint(1, 14)})

    answer = {
        "index": 0,
        "message": {"role": "assistant", "content": text(700), "refusal": None},
        "finish_reason": "stop",
    }
    deltas = [{"content": MARK}] * 2 + [{"tool_calls": [{"index": 0, "function": {"arguments": MARK}}]}]
    return Shape(
        name,
        path,
        OPENAI_SDK,
        lambda turns: {"messages": messages(turns), "model": "gpt-4o", "temperature": 0.7},
        BY_OPENAI,
        {**head, "choices": [{**answer, **(more_in_choice or {})}], "usage": usage},
        chunk({"role": "assistant", "content": ""}),
        [chunk(delta) for delta in deltas],
        chunk({}, "stop") + data({**head, "choices": [], "usage": usage}) + "data: [DONE]\n\n",
    )


def responses():
    item = {"id": "msg_67c9fdcf37fc8190ba82116e33fb28c5", "type": "message", "role": "assistant", "content": []}
    response = {
        "id": "resp_67c9fdcecf488190bdd9a0409de3a1ec",
        "object": "response",
        "status": "completed",
        "error": None,
    }
    response |= {
        "model": "gpt-5",
        "tools": [],
        "usage": {"input_tokens": 488, "output_tokens": 160, "total_tokens": 648},
    }
    whole = {
        **response,
        "output": [{**item, "content": [{"type": "output_text", "text": text(700), "annotations": []}]}],
    }
    place = {"sequence_number": 7, "item_id": item["id"], "output_index": 0, "content_index": 0}
    return Shape(
        "responses",
        "/openai/v1/responses",
        OPENAI_SDK,
        lambda turns: {"input": messages(turns), "model": "gpt-5"},
        BY_OPENAI,
        whole,
        typed("response.created", response={**response, "status": "in_progress", "usage": None})
        + typed("response.output_item.added", item=item),
        [typed("response.output_text.delta", **place, delta=MARK, logprobs=[], obfuscation="x" * 9)],
        typed("response.completed", response=whole),
    )


def anthropic():
    usage = {"input_tokens": 488, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 160}
    message = {
        "id": "msg_01XFDUDYJgAACzvnptvVoYEL",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
    }
    deltas = [{"type": "text_delta", "text": MARK}, {"type": "input_json_delta", "partial_json": MARK}]
    return Shape(
        "messages",
        "/anthropic/v1/messages",
        ANTHROPIC_SDK,
        lambda turns: {"max_tokens": 1024, "messages": messages(turns), "model": "claude-sonnet-4-5"},
        BY_ANTHROPIC,
        {**message, "content": [{"type": "text", "text": text(700)}], "stop_reason": "end_turn", "usage": usage},
        typed("message_start", message={**message, "content": [], "usage": usage})
        + typed("content_block_start", index=0, content_block={"type": "text", "text": ""}),
        [typed("content_block_delta", index=0, delta=delta) for delta in deltas],
        typed("content_block_stop", index=0)
        + typed("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
        + typed("message_stop"),
    )


def gemini():
    def chunk(words, **more):
        usage = {"promptTokenCount": 488, "candidatesTokenCount": 160, "totalTokenCount": 648}
        candidate = {"content": {"parts": [{"text": words}], "role": "model"}, **more, "index": 0}
        return {
            "candidates": [candidate],
            "usageMetadata": usage,
            "modelVersion": "gemini-2.5-flash",
            "responseId": "x" * 23,
        }

    path = "/gemini/v1beta/models/gemini-2.5-flash:"
    return Shape(
        "gemini",
        path + "generateContent",
        GOOGLE_SDK,
        lambda turns: {"contents": [{"parts": [{"text": words}], "role": role} for role, words in turns]},
        ANSWERED + "Vary: Origin\nServer-Timing: gfet4t7; dur=412\n",
        chunk(text(700), finishReason="STOP"),
        "",
        [data(chunk(MARK + text(length))) for length in (20, 120)],
        data(chunk("", finishReason="STOP")),
        path + "streamGenerateContent?alt=sse",
    )


def converse(route, credential):
    path = f"/{route}/model/us.anthropic.claude-sonnet-4-5-v1%3A0/converse"
    usage = {"inputTokens": 488, "outputTokens": 160}
    return Shape(
        route,
        path,
        BOTO3 + credential,
        lambda turns: {"messages": [{"role": role, "content": [{"text": words}]} for role, words in turns]},
        ANSWERED + "x-amzn-RequestId: 5f3c1a9d-7e2b-4c6a-8d0f-1e3b5a7c9d2e\n",
        {
            "output": {"message": {"role": "assistant", "content": [{"text": text(700)}]}},
            "stopReason": "end_turn",
            "usage": usage,
        },
        frame("messageStart", {"role": "assistant"}),
        # A frame's checksum leaves no room for the time.
        [
            frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "@t"}, "p": "x" * size})
            for size in (5, 40)
        ],
        frame("messageStop", {"stopReason": "end_turn"}) + frame("metadata", {"usage": usage}),
        path + "-stream",
        "application/vnd.amazon.eventstream",
    )


FILTERED = {kind: {"filtered": False, "severity": "safe"} for kind in ("hate", "self_harm", "sexual", "violence")}
CHAT = chat("chat", "/openai/v1/chat/completions")
AZURE = chat(
    "azure",
    "/openai/openai/deployments/d/chat/completions?api-version=2024-10-21",
    {"content_filter_results": FILTERED},
)
MIXED = [CHAT, AZURE, responses(), anthropic(), gemini()]
POOLED = chat("pooled", "/pool/v1/chat/completions")
SIGNATURE = f"""\
X-Amz-Date: 20250310T013123Z
Authorization: AWS4-HMAC-SHA256 Credential=ID/20250310/us-east-1/bedrock/aws4_request, \
SignedHeaders=content-type;host;x-amz-date, Signature={"0" * 64}
"""
SIGNED = converse("bedrock", SIGNATURE)
UNSIGNED = converse("unsigned", f"Authorization: Bearer {'k' * 132}\n")
ALL = [*MIXED, POOLED, SIGNED, UNSIGNED]
