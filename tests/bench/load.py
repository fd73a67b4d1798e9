"""Traffic as Python's openai SDK sends it."""

import json
import subprocess
import uuid
from pathlib import Path

from tests.bench.stage import TOOLS, Running
from tests.harness.proxy import CHAT
from tests.harness.usage import cpu_seconds, memory_kb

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


def write_request(folder: Path, kilobytes: int, more_headers: str = "") -> Path:
    """The model comes after the messages, where the SDK puts it."""
    body = json.dumps({"messages": [TURN] * (kilobytes * 1024 // len(json.dumps(TURN))), "model": "gpt-4o"})
    head = f"POST {CHAT} HTTP/1.1\n{HEADERS}{more_headers}Content-Length: {len(body)}\n\n"
    (folder / "request").write_bytes((head.replace("\n", "\r\n") + body).encode())
    return folder / "request"


def send_calls(
    target: Running, request: Path, connections: int = 64, keyed: bool = False, scheme: str = "http"
) -> dict[str, float]:
    """For two seconds. Times are in microseconds."""
    before = cpu_seconds(target.pid)
    output = subprocess.check_output(
        [
            "wrk",
            "-t1",
            f"-c{connections}",
            "-d2s",
            "-s",
            Path(__file__).with_name("request.lua"),
            f"{scheme}://127.0.0.1:{target.port}",
            "--",
            request,
            *[uuid.uuid4().hex] * keyed,
        ]
    )
    result = json.loads(output.splitlines()[-1])
    assert result["errors"] == 0, output
    return result | {"cpu": (cpu_seconds(target.pid) - before) * 1e6 / result["calls"]}


def hold_streams(target: Running, request: Path, count: int, seconds: int) -> dict[str, float]:
    with subprocess.Popen(
        [TOOLS / "bench_client", str(target.port), str(count), request, str(seconds)], stdout=subprocess.PIPE
    ) as client:
        client.stdout.readline()
        before, memory = cpu_seconds(target.pid), memory_kb(target.pid)
        result = json.loads(client.stdout.readline())
        cpu = cpu_seconds(target.pid) - before
    assert result["live"] == count, result
    return result | {"cpu": cpu * 1e6 / result["events"], "memory": memory}
