"""A load on one target."""

import contextlib
import json
import subprocess
import time
import uuid
from collections.abc import Iterator

from tests.bench.stage import TOOLS, Running, Stage
from tests.bench.traffic import MIXED, Shape, write_records
from tests.harness.proxy import fetch
from tests.harness.usage import cpu_seconds

REQUESTS_OF_A_SHAPE = 8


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
    stage: Stage,
    target: Running,
    mode: str,
    connections: int,
    kilobytes: int = 2,
    headers: str = "",
    shapes: list[Shape] = MIXED,
) -> Iterator[Load]:
    group = uuid.uuid4().hex
    request = stage.folder / group
    variants = shapes * REQUESTS_OF_A_SHAPE if kilobytes <= 256 else shapes[:1]
    write_records(request, [shape.request(kilobytes, headers.format(group=group)) for shape in variants])
    trust = [stage.folder / "ca.pem"] if target.has_tls else []
    command = map(str, [TOOLS / "bench_client", mode, target.port, connections, request, *trust])
    with subprocess.Popen(list(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        made = Load(stage, target, client, group)
        if mode == "streams":
            assert made.ask()["live"] == connections
        yield made
        if mode == "streams":
            assert made.ask()["live"] == connections
