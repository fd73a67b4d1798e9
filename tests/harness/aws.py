"""Bedrock's frames, and a check of signatures by botocore's own signer."""

import base64
import dataclasses
import json
import re
import struct
import zlib

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.harness.dialects import ANTHROPIC, Dialect
from tests.harness.vendor import reply

FRAMES = {"Content-Type": "application/vnd.amazon.eventstream"}
KEYS = {"AWS_ACCESS_KEY_ID": "ID", "AWS_SECRET_ACCESS_KEY": "secret-of-ID", "AWS_REGION": "us-east-1"}


def frame(name, payload, kind="event"):
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    most = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return most + struct.pack(">I", zlib.crc32(most))


def chunks_of(events):
    """Server-sent events as InvokeModelWithResponseStream sends them."""
    return [frame("chunk", {"bytes": base64.b64encode(each.split("data: ")[1].encode()).decode()}) for each in events]


THROTTLED = frame("throttlingException", {"message": "Too many requests"}, "exception")
USAGE = {"inputTokens": 1, "outputTokens": 2, "totalTokens": 3}
CONVERSE = Dialect(
    base_path="",
    plain={"output": {"message": {"role": "assistant", "content": [{"text": "Hello"}]}}, "stopReason": "end_turn"},
    preamble=[frame("messageStart", {"role": "assistant"})],
    text=[frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": part}}) for part in ("Hel", "lo")],
    tool_call=[frame("contentBlockStart", {"start": {"toolUse": {"toolUseId": "t", "name": "Hello"}}})],
    ending=[frame("messageStop", {"stopReason": "end_turn"}), frame("metadata", {"usage": USAGE})],
    overloaded=THROTTLED,
    spent_quota={"message": "Too many tokens per day"},
    stream_headers=FRAMES,
)
INVOKE = dataclasses.replace(
    CONVERSE,
    plain=ANTHROPIC.plain,
    **{part: chunks_of(getattr(ANTHROPIC, part)) for part in ("preamble", "text", "tool_call", "ending")},
)


def signer_of(seen):
    """The key's id, the region and the service, if the signature is right. A key's secret is secret-of-ID."""
    parts = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=(.+?)/\d+/(.+?)/(.+?)/aws4_request, SignedHeaders=(.+), Signature=(\w+)",
        seen.headers.get("Authorization", ""),
    )
    if not parts:
        return None
    key, region, service, names, signature = parts.groups()
    must_be_signed = {"host", *(name.lower() for name in seen.headers if name.lower().startswith("x-amz-"))}
    if must_be_signed - set(names.split(";")) or seen.headers.get("X-Amz-Content-SHA256", seen.digest) != seen.digest:
        return None
    request = AWSRequest(seen.method, f"http://{seen.headers['Host']}{seen.path}", data=seen.body)
    for name, value in seen.headers.items():
        if name.lower() in names.split(";"):
            request.headers[name] = value
    signer = SigV4Auth(Credentials(key, f"secret-of-{key}"), service, region)
    signer.payload = lambda _: seen.digest  # since only the start of a large body is kept
    request.context["timestamp"] = seen.headers["X-Amz-Date"]
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    return (key, region, service) if signature == expected else None


def refusal(status, name, message="scripted"):
    return reply(status, {"message": message}, {"x-amzn-ErrorType": name})


def if_signed(step):
    return lambda exchange: (step if signer_of(exchange.seen) else refusal(403, "InvalidSignatureException"))(exchange)
