"""Traffic as Python's openai SDK sends it."""

import contextlib
import json
import subprocess
import time
import uuid
from collections.abc import Iterator

from tests.bench.stage import TOOLS, Running, Stage
from tests.harness.proxy import CHAT, fetch
from tests.harness.usage import cpu_seconds

HEADERS = """\
Host: 127.0.0.1
Accept-Encoding: gzip, deflate
Connection: keep-alive
Accept: application/json
Content-Type: application/json
User-Agent: OpenAI/Python 2.29.0
X-Stainless-Lang: python
X-Stainless-Package-Version: 2.29.0
X-Stainless-OS: Linux
X-Stainless-Arch: x64
X-Stainless-Runtime: CPython
X-Stainless-Runtime-Version: 3.12.3
Authorization: Bearer {key}
X-Stainless-Async: false
x-stainless-retry-count: 0
x-stainless-read-timeout: 600
""".format(key="k" * 164)
TURN = {"role": "user", "content": 'A line of a prompt, with a "quotation" in it, as real ones have.\n' * 14}


def request_of(kilobytes: int, more_headers: str = "") -> bytes:
    """The model comes after the messages, where the SDK puts it."""
    body = {"messages": [TURN] * (kilobytes * 1024 // len(json.dumps(TURN))), "model": "gpt-4o"}
    text = json.dumps(body | ({"stream": True} if more_headers else {}))
    head = f"POST {CHAT} HTTP/1.1\n{HEADERS}{more_headers}Content-Length: {len(text)}\n\n"
    return (head.replace("\n", "\r\n") + text).encode()


class Load:
    """A bench_client with its connections to one target. Times are in microseconds."""

    def __init__(self, stage: Stage, target: Running, client: "subprocess.Popen[str]", group: str) -> None:
        self.stage, self.target, self.client, self.group = stage, target, client, group

    def ask(self, line: object = "") -> dict[str, float]:
        assert self.client.stdin and self.client.stdout
        print(line, file=self.client.stdin, flush=True)
        return dict(json.loads(self.client.stdout.readline()))

    def call(self, milliseconds: int = 100) -> dict[str, float]:
        before, began = cpu_seconds(self.target.pid), time.monotonic()
        result = self.ask(milliseconds)
        cpu, rate = cpu_seconds(self.target.pid) - before, result["count"] / (time.monotonic() - began)
        return result | {"cpu": cpu * 1e6 / result["count"], "rate": rate}

    def listen(self, seconds: float = 0.25) -> dict[str, float]:
        """The vendor sends events on this load's streams alone."""
        fetch(f"https://localhost:{self.stage.vendor.port}", f"/activate/{self.group}", tls=self.stage.trust)
        time.sleep(0.06)
        self.ask()
        before = cpu_seconds(self.target.pid)
        time.sleep(seconds)
        cpu = cpu_seconds(self.target.pid) - before
        result = self.ask()
        return result | {"cpu": cpu * 1e6 / result["count"]}


@contextlib.contextmanager
def load(
    stage: Stage, target: Running, mode: str, connections: int, kilobytes: int = 2, headers: str = ""
) -> Iterator[Load]:
    group = uuid.uuid4().hex
    request = stage.folder / group
    request.write_bytes(request_of(kilobytes, headers.format(group=group)))
    trust = [stage.folder / "ca.pem"] if target is stage.vendor else []
    command = map(str, [TOOLS / "bench_client", mode, target.port, connections, request, *trust])
    with subprocess.Popen(list(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        made = Load(stage, target, client, group)
        if mode == "streams":
            assert made.ask()["live"] == connections
        yield made
        if mode == "streams":
            assert made.ask()["live"] == connections
