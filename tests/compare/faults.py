"""What the stub vendor does to each client. Unless a fault is endless, the next request gets a good answer."""

import dataclasses
import re
import time
from collections.abc import Callable

from tests.harness.aws import CONVERSE, INVOKE
from tests.harness.dialects import DIALECTS, OUTPUT, RESPONSES, Dialect, error, typed
from tests.harness.proxy import fetch
from tests.harness.vendor import Vendor, after, drop, hang, reply, stream

TIMEOUT = 3  # seconds, for the clients that take one
SIDE_EFFECT = {"repeatable": False}
APIS = {
    **DIALECTS,
    # Codex takes its text from the finished item.
    "responses": dataclasses.replace(
        RESPONSES, ending=[typed("response.output_item.done", item=OUTPUT), *RESPONSES.ending]
    ),
    "converse": CONVERSE,
    "invoke": INVOKE,
    "azure": dataclasses.replace(DIALECTS["openai"], base_path=""),
    "claude on vertex": dataclasses.replace(DIALECTS["anthropic"], base_path="/v1"),
    "gemini on vertex": DIALECTS["gemini"],
}


@dataclasses.dataclass
class Fault:
    name: str
    steps: Callable  # of the dialect, and of whether the client streams
    action: str = "plain"
    timeout: int | None = None
    prompt_bytes: int = 2
    bytes_per_second: float = float("inf")
    route: dict = dataclasses.field(default_factory=dict)
    loses_first_answer: bool = False  # on its way back to the client, whose requests all get one key


def failure(status: int) -> Callable:
    return reply(status, error("scripted", code=status, type="api_error"))


def slowly(pieces: list[str]):
    for piece in pieces:
        yield piece
        time.sleep(0.5)


def filler(dialect: Dialect, streams: bool) -> Callable:
    def step(exchange):
        pieces = ["\n"] * 4 * TIMEOUT + (dialect.whole_stream if streams else [dialect.plain])
        stream(slowly(pieces), None if streams else {"Content-Type": "application/json"})(exchange)

    return step


def cut(dialect: Dialect, words: int, then: Callable | None) -> Callable:
    pieces = dialect.preamble + dialect.text[:words]
    return lambda exchange: stream(slowly(pieces), dialect.stream_headers, then)(exchange)


def keyed_link_to(url: str) -> list[Callable]:
    """Steps that add a key to each request and pass it on. The first loses its answer."""

    def forward(exchange):
        seen = exchange.seen
        return fetch(url, seen.path, seen.body, {**seen.headers, "Idempotency-Key": "k"})

    def lose(exchange):
        forward(exchange)
        drop(exchange)

    def relay(exchange):
        answer = forward(exchange)
        reply(answer.status, answer.body, {"Content-Type": answer.headers["Content-Type"]})(exchange)

    return [lose, relay]


def good(dialect: Dialect, streams: bool) -> Callable:
    def step(exchange):
        # Claude Code follows a stream that failed with a call that does not stream.
        seen = exchange.seen
        asks_for_stream = "stream" in seen.path or re.search(rb'"stream": ?true', seen.body)
        whole = stream(dialect.whole_stream, dialect.stream_headers)
        (whole if streams and asks_for_stream else reply(200, dialect.plain))(exchange)

    return step


class Stub(Vendor):
    """It neither counts nor scripts what Claude Code asks as it starts."""

    def next_step(self, seen):
        if seen.method == "POST" and not seen.body.startswith(b'{"max_tokens":1,'):
            return super().next_step(seen)
        self.heads.remove(seen.path)
        return reply(200, DIALECTS["anthropic"].plain)


FAULTS = [
    Fault("one 429", lambda d, s: [failure(429), good(d, s)]),
    Fault("endless 429", lambda d, s: [failure(429)]),
    Fault("one 500", lambda d, s: [failure(500), good(d, s)]),
    Fault("endless 500", lambda d, s: [failure(500)]),
    Fault("hang", lambda d, s: [hang, good(d, s)], timeout=TIMEOUT),
    Fault("slow response", lambda d, s: [after(1.5 * TIMEOUT, good(d, s))], timeout=TIMEOUT),
    Fault("lost response", lambda d, s: [good(d, s)], route=SIDE_EFFECT, loses_first_answer=True),
    Fault("500 in doubt", lambda d, s: [failure(500), good(d, s)], route=SIDE_EFFECT),
    Fault("cut early", lambda d, s: [cut(d, 0, drop), good(d, s)], "stream"),
    Fault("cut late", lambda d, s: [cut(d, 1, drop), good(d, s)], "stream"),
    Fault("ends early", lambda d, s: [cut(d, 1, None), good(d, s)], "stream"),
    Fault("filler", lambda d, s: [filler(d, s)], timeout=TIMEOUT),
    Fault("slow upload", lambda d, s: [good(d, s)], timeout=TIMEOUT, prompt_bytes=48 << 20, bytes_per_second=5 << 20),
]
