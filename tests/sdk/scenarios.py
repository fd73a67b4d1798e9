"""What a vendor does, and what every SDK must then see through Backstop."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass

from tests.harness.dialects import GEMINI, error
from tests.harness.vendor import after, drop, hang, reply, stream

TIMEOUTS = {"timeouts": {"first_token": "2s", "idle": "2s"}}


@dataclass
class Scenario:
    name: str
    action: str
    steps: Callable  # of the dialect
    outcome: str  # a regular expression
    requests: int
    timeout: float | None = None


def failure(status, **headers):
    return reply(status, error("scripted", code=status), {name.replace("_", "-"): v for name, v in headers.items()})


def gzipped(dialect):
    return [stream([gzip.compress("".join(dialect.whole_stream).encode())], {"Content-Encoding": "gzip"})]


def bytewise_with_crlf(dialect):
    return [stream(list("".join(dialect.whole_stream).replace("\n", "\r\n")))]


def upload_steps(dialect, delay=0):
    if dialect is not GEMINI:
        return [after(delay, reply(200, {"id": "Hello"}))]

    def start(exchange):
        scheme = exchange.server.url.partition(":")[0]
        url = f"{scheme}://{exchange.headers['host']}/upload/v1beta/files?upload_id=1"  # a front may stand before it
        reply(200, {}, {"x-goog-upload-url": url})(exchange)

    return [start, reply(200, {"file": {"name": "Hello"}}, {"x-goog-upload-status": "final"})]


CUT = r"raises( 50\d)?"

SCENARIOS = [
    Scenario("plain call", "plain", lambda d: [reply(200, d.plain)], "Hello", 1),
    Scenario("stream", "stream", lambda d: [stream(d.whole_stream)], "Hello", 1),
    Scenario("tool call", "stream", lambda d: [stream(d.preamble + d.tool_call + d.ending)], "Hello", 1),
    Scenario("gzipped stream", "stream", gzipped, "Hello", 1),
    Scenario("stream in single bytes", "stream", bytewise_with_crlf, "Hello", 1),
    Scenario("endless 429", "plain", lambda d: [failure(429)], "raises 429", 5),
    Scenario("400", "plain", lambda d: [failure(400)], "raises 400", 1),
    Scenario("Retry-After: 300", "plain", lambda d: [failure(429, retry_after=300)], "raises 429", 1),
    Scenario("spent quota", "plain", lambda d: [reply(429, d.spent_quota)], "raises 429", 1),
    Scenario("three 529s", "plain", lambda d: [failure(529)] * 3 + [reply(200, d.plain)], "Hello", 4),
    Scenario("endless drops", "plain", lambda d: [drop], "raises 502", 5),
    Scenario(
        "overload inside a 200",
        "stream",
        lambda d: [stream([*d.preamble, d.overloaded]), stream(d.whole_stream)],
        "Hello",
        2,
    ),
    Scenario("no first token", "stream", lambda d: [stream(d.preamble, then=hang), stream(d.whole_stream)], "Hello", 2),
    Scenario("stream ends early", "stream", lambda d: [stream(d.preamble + d.text[:1])], CUT, 1),
    Scenario(
        "stream drops mid-event",
        "stream",
        lambda d: [stream([*d.preamble, d.text[0], d.text[1][:20]], then=drop)],
        CUT,
        1,
    ),
    Scenario("stream stalls", "stream", lambda d: [stream(d.preamble + d.text[:1], then=hang)], CUT, 1),
]

# Google's SDKs neither retry nor count, so these are for the other two vendors'.
RESENDS = [
    Scenario("4 s answer, 2.9 s timeout", "plain", lambda d: [after(4, reply(200, d.plain))], "Hello", 1, 2.9),
    Scenario("4 s upload, 2.9 s timeout", "upload", lambda d: upload_steps(d, 4), "Hello", 1, 2.9),
    Scenario("500 on an upload", "upload", lambda d: [failure(500)], "raises 500", 1),
]


def route_of(api):
    return "openai" if api == "responses" else api
