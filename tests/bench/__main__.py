"""Prints the table in docs/evidence/performance.md. Arguments name the groups of rows to measure; by default, all."""

import contextlib
import hashlib
import itertools
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from tests.bench import traffic
from tests.bench.load import Load, load
from tests.bench.portkey import portkey
from tests.bench.rescue import rescue
from tests.bench.stage import CONTENDERS, Running, Stage
from tests.bench.table import Figures, alternate, compare, compare_with_own, pick, row
from tests.harness.proxy import CHAT, fetch, start_call
from tests.harness.usage import cpu_seconds, memory_kb

TWENTY_A_SECOND = "x-events-per-second: 20\nx-group: {group}\n"


@contextlib.contextmanager
def loads(
    stage: Stage,
    contenders: dict[str, dict[str, Any]],
    mode: str,
    count: int,
    kilobytes: int = 2,
    headers: str = "",
    shapes: list[traffic.Shape] = traffic.MIXED,
) -> Iterator[dict[str, Load]]:
    """Each contender is given by the arguments that start it."""
    with contextlib.ExitStack() as stack:
        targets = {
            name: stack.enter_context(stage.start(streams=bool(headers), kilobytes=kilobytes, **options))
            for name, options in contenders.items()
        }
        yield {
            name: stack.enter_context(load(stage, target, mode, count, kilobytes, headers, shapes))
            for name, target in targets.items()
        }


EVERYONE = {name: {"name": name} for name in CONTENDERS}


def calls_of(stage: Stage, kilobytes: int) -> None:
    with loads(stage, EVERYONE, "calls", 64, kilobytes) as each:
        compare(f"CPU per {kilobytes} KB call, µs", pick(alternate(each, Load.call, 100), "cpu"))


def connections(stage: Stage) -> None:
    for count in (1, 8, 512):
        with loads(stage, EVERYONE, "calls", count) as each:
            compare(
                f"The same at 2 KB, on {count} connection{'s' * (count > 1)}, µs",
                pick(alternate(each, Load.call), "cpu"),
            )


def idle(stage: Stage) -> None:
    def second(one: Load) -> dict[str, float]:
        before = cpu_seconds(one.target.pid)
        one.ask(0)
        time.sleep(1)
        return {"cpu": (cpu_seconds(one.target.pid) - before) * 1e6}

    with loads(stage, EVERYONE, "calls", 1) as each:
        compare("CPU for a second with one call in it, µs", pick(alternate(each, second, 10), "cpu"))


def against(stage: Stage, shape: traffic.Shape, plain: traffic.Shape) -> Figures:
    with (
        stage.start() as target,
        load(stage, target, "calls", 64, shapes=[shape]) as one,
        load(stage, target, "calls", 64, shapes=[plain]) as other,
    ):
        return pick(alternate({"Backstop": one, "a plain call": other}, Load.call), "cpu")


def features(stage: Stage) -> None:
    compare_with_own("CPU per pooled call of 2 KB, µs", against(stage, traffic.POOLED, traffic.CHAT), "a plain call")
    cpu = against(stage, traffic.SIGNED, traffic.UNSIGNED)
    compare_with_own("CPU per signed Bedrock call of 2 KB, µs", cpu, "a plain call")
    bodies = traffic.SIGNED.body_of(2, False) * 1000
    hashing = median(timeit.repeat(lambda: hashlib.sha256(bodies), number=1, repeat=21)) * 1e6 / 1000
    cpu["Backstop"] = [each - hashing for each in cpu["Backstop"]]
    compare_with_own("The same, less its body's SHA-256, µs", cpu, "a plain call")
    with loads(stage, EVERYONE, "streams", 1000, 2, TWENTY_A_SECOND, [traffic.SIGNED]) as each:
        compare("CPU per Bedrock frame, 1,000 streams, µs", pick(alternate(each, Load.listen, 20), "cpu"))


def http2_client(stage: Stage) -> None:
    body, calls = stage.folder / "body", 3000
    body.write_bytes(traffic.CHAT.body_of(2, False))
    headers = [f"--header={line}" for line in f"{traffic.OPENAI_SDK}x-shape: chat".splitlines()]

    def measure(target: Running) -> dict[str, float]:
        before, url = cpu_seconds(target.pid), f"http://127.0.0.1:{target.port}{CHAT}"
        report = subprocess.check_output(
            ["h2load", "-N10", f"-n{calls}", "-m64", f"--data={body}", *headers, url], text=True
        )
        assert f"{calls} 2xx" in report, report
        return {"cpu": (cpu_seconds(target.pid) - before) * 1e6 / calls}

    with contextlib.ExitStack() as stack:
        targets = {name: stack.enter_context(stage.start(name, http2_client=True)) for name in CONTENDERS}
        compare("CPU per 2 KB call from an HTTP/2 client, µs", pick(alternate(targets, measure, 30), "cpu"))


def cold(stage: Stage) -> None:
    far = stage.start_vendor("vendor.pem", "2000")

    def measure(is_direct: bool) -> dict[str, float]:
        with stage.start(vendor=far) as proxy, load(stage, far if is_direct else proxy, "cold", 500) as one:
            return {"ms": one.ask()["p50"] / 1000}

    times = pick(alternate({"Backstop": False, "direct": True}, measure, 3), "ms")
    compare_with_own("500 calls from cold, with 2 s handshakes, p50, ms", times, "direct")


def running_keys(stage: Stage) -> None:
    """Both make 2,000 calls a second. With no TLS, neither has handshakes to make."""

    def measure(count: int) -> dict[str, float]:
        with (
            stage.start(vendor=stage.plain_vendor) as target,
            load(stage, target, "keyed", count, 2, f"x-answer-after-ms: {count // 2}\n") as one,
        ):
            one.call(3000)
            return one.call(8000)

    cpu = pick(alternate({"Backstop": 6000, "600 running": 600}, measure, 2), "cpu")
    compare_with_own("CPU per keyed call with 6,000 running, µs", cpu, "600 running")


def opening(stage: Stage) -> None:
    with loads(stage, EVERYONE, "calls", 64, 32, "x-short-stream: 1\n") as each:
        compare("CPU per short stream with a 32 KB prompt, µs", pick(alternate(each, Load.call), "cpu"))


def events(stage: Stage) -> None:
    for count in (50, 1000):
        with loads(stage, EVERYONE, "streams", count, 2, TWENTY_A_SECOND) as each:
            slices = alternate(each, Load.listen, 30)
        compare(f"CPU per event, {count:,} streams, µs", pick(slices, "cpu"))
    compare("Delivery delay of those events, p50, µs", pick(slices, "p50"))


def latency(stage: Stage) -> None:
    with loads(stage, EVERYONE, "calls", 1) as each, load(stage, stage.vendor, "calls", 1) as direct:
        slices = alternate(each | {"direct": direct}, Load.call, 50)
    for percentile in ("p50", "p99"):
        figures = pick(slices, percentile)
        without = figures.pop("direct")
        added = {name: [a - b for a, b in zip(each, without, strict=True)] for name, each in figures.items()}
        compare(f"Added latency, one connection, {percentile}, µs", added)


def stream_memory(stage: Stage, count: int, kilobytes: int, **options: Any) -> list[float]:
    with stage.start(streams=True, kilobytes=kilobytes, **options) as target:
        with load(stage, target, "streams", 1, kilobytes, TWENTY_A_SECOND):
            before = memory_kb(target.pid)
        with load(stage, target, "streams", count, kilobytes, TWENTY_A_SECOND):
            time.sleep(0.5)
            return [(memory_kb(target.pid) - before) / count]


def memory(stage: Stage) -> None:
    for count, kilobytes in [(500, 2), (5000, 2), (500, 256)]:
        figures = {name: stream_memory(stage, count, kilobytes, name=name) for name in CONTENDERS}
        compare(f"Memory per open stream, {count:,} streams, {kilobytes} KB prompts, KB", figures)


def http2(stage: Stage) -> None:
    def burst(front: str) -> dict[str, float]:
        with loads(stage, {"": {"front": front}}, "burst", 500, 2, TWENTY_A_SECOND) as each:
            return {"ms": each[""].ask()["p50"] / 1000}

    for count in (500, 5000):
        figures = {"Backstop": stream_memory(stage, count, 2, front="http2")}
        row(f"Memory per open stream on HTTP/2, {count:,} streams, KB", figures, "")
    fronts = {"Backstop": "http2", "HTTP/1.1": "http1"}
    bursts = pick(alternate(fronts, burst, 5), "ms")
    compare_with_own("First token of 500 calls at once, from cold, on HTTP/2, p50, ms", bursts, "HTTP/1.1")
    with loads(stage, {name: {"front": front} for name, front in fronts.items()}, "calls", 64) as each:
        compare_with_own("CPU per 2 KB call on HTTP/2, µs", pick(alternate(each, Load.call, 30), "cpu"), "HTTP/1.1")


def uploads(stage: Stage) -> None:
    fronts = {"Backstop": {"front": "http2"}, "HTTP/1.1": {"front": "http1"}}
    for kilobytes, size in [(100, "100 KB"), (1000, "1 MB"), (32 * 1024, "32 MB")]:
        with loads(stage, fronts, "calls", 1, kilobytes) as each:
            times = pick(alternate(each, lambda one: {"ms": one.call()["p50"] / 1000}, 20), "ms")
        compare_with_own(f"Time of a {size} upload with http2 on, ms", times, "HTTP/1.1")


def rest(stage: Stage) -> None:
    def start(name: str) -> dict[str, float]:
        with stage.start(name, connections=1024) as target:
            time.sleep(0.2)
            idle = memory_kb(target.pid) / 1024
            assert fetch(f"http://127.0.0.1:{target.port}", CHAT, headers={"x-shape": "chat"}).status == 200
            return {"ms": target.seconds_to_listen * 1000, "idle": idle, "used": memory_kb(target.pid) / 1024}

    slices = alternate({name: name for name in CONTENDERS}, start, 10)
    compare("Time until it accepts, ms", pick(slices, "ms"))
    compare("Resident memory at start, MB", pick(slices, "idle"))
    compare("Resident memory after a first TLS call, MB", pick(slices, "used"))


def tracing(stage: Stage) -> None:
    with loads(stage, {"Backstop": {"tracing": True}, "without": {}}, "calls", 64) as each:
        # Long slices, so that the work of the other threads falls within them.
        cpu = pick(alternate(each, lambda one: one.call(400), 20), "cpu")
    compare_with_own("CPU per 2 KB call with every call traced, µs", cpu, "without")


def keys(stage: Stage) -> None:
    with loads(stage, {"Backstop": {}}, "keyed", 64) as keyed, loads(stage, {"unkeyed": {}}, "calls", 64) as plain:
        stored = 0.0
        for wanted in (100_000, 1_000_000):
            while stored < wanted:
                stored += keyed["Backstop"].call(1000)["count"]
            rates = pick(alternate(keyed | plain, lambda one: one.call(500), 10), "rate")
            compare_with_own(f"Keyed calls a second on SQLite, from {wanted:,} keys", rates, "unkeyed")


def bulk(stage: Stage) -> None:
    with stage.start() as target:
        url = f"http://127.0.0.1:{target.port}"
        fetch(url, "/openai/v1/files")
        before = memory_kb(target.pid)
        upload = itertools.repeat(b"x" * (1 << 20), 512)
        assert (
            fetch(url, "/openai/v1/files", upload, {"Content-Length": 512 << 20, "Idempotency-Key": "k"}).status == 200
        )
        row(
            "Peak memory added by a 512 MB upload, MB",
            {"Backstop": [(memory_kb(target.pid, "VmHWM") - before) / 1024]},
            "",
        )
        download = start_call(url, "/openai/download", None, method="GET").getresponse()
        for _ in range(1024):
            assert len(download.read(1 << 20)) == 1 << 20
            time.sleep(0.01)
        row(
            "And by a slow reader of a 1 GB response, MB",
            {"Backstop": [(memory_kb(target.pid, "VmHWM") - before) / 1024]},
            "",
        )


GROUPS: dict[str, Callable[[Stage], None]] = {
    "small": lambda stage: calls_of(stage, 2),
    "medium": lambda stage: calls_of(stage, 32),
    "large": lambda stage: calls_of(stage, 256),
    **{group.__name__: group for group in (connections, opening, http2_client, idle, events, latency, memory, rest)},
    **{group.__name__: group for group in (features, tracing, cold, running_keys, keys, bulk, portkey, http2, uploads)},
    "rescue": lambda stage: rescue(stage.folder),
}

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"no such rows: {', '.join(unknown)}. Choose from: {', '.join(GROUPS)}")
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
print("| Measure | Backstop | nginx | HAProxy | Ratio to the better peer |\n|---|--:|--:|--:|---|")
with tempfile.TemporaryDirectory() as scratch, Stage(Path(scratch)) as the_stage:
    the_stage.set_up()
    for chosen in sys.argv[1:] or GROUPS:
        GROUPS[chosen](the_stage)
