"""Prints the table in docs/performance.md. Arguments name the groups of rows to measure; by default, all."""

import contextlib
import itertools
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from tests.bench.load import hold_streams, send_calls, write_request
from tests.bench.rescue import rescue
from tests.bench.stage import CONTENDERS, Running, Stage
from tests.harness.proxy import fetch, start_call
from tests.harness.usage import memory_kb

ROUNDS = 9
Figures = dict[str, list[float]]  # by contender, one for each round
Slices = dict[str, list[dict[str, float]]]


def alternate(targets: dict[str, Running], measure: Callable[[Running], dict[str, float]]) -> Slices:
    """Takes turns in a rotating order, after one round of warming up."""
    slices: Slices = {name: [] for name in targets}
    names = list(targets)
    for number in range(ROUNDS + 1):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            slices[name].append(measure(targets[name]))
    return {name: each[1:] for name, each in slices.items()}


def pick(slices: Slices, field: str) -> Figures:
    return {name: [one[field] for one in each] for name, each in slices.items()}


def row(measure: str, figures: Figures, verdict: str) -> None:
    cells = [f"{median(figures[name]):.1f}" if name in figures else "" for name in CONTENDERS]
    print("|", " | ".join([measure, *cells, verdict]), "|", flush=True)


def ratio(ours: list[float], theirs: list[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def compare(measure: str, figures: Figures) -> None:
    better_peer = min(figures["nginx"], figures["HAProxy"], key=median)
    row(measure, figures, ratio(figures["Backstop"], better_peer))


@contextlib.contextmanager
def everyone(stage: Stage, **tuning: bool) -> Iterator[dict[str, Running]]:
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(stage.start(name, **tuning)) for name in CONTENDERS}


def calls_of(stage: Stage, kilobytes: int) -> None:
    request = write_request(stage.folder, kilobytes)
    with everyone(stage, large=kilobytes > 8) as targets:
        slices = alternate(targets, lambda target: send_calls(target, request))
    compare(f"CPU per {kilobytes} KB call, 64 connections, µs", pick(slices, "cpu"))


def events(stage: Stage) -> None:
    request = write_request(stage.folder, 2, "x-events-per-second: 20\n")
    with everyone(stage, streams=True) as targets:
        slices = alternate(targets, lambda target: hold_streams(target, request, 1000, 2))
    compare("CPU per event, 1,000 streams at 20 a second, µs", pick(slices, "cpu"))
    for percentile in ("p50", "p99"):
        compare(f"Delivery delay of those events, {percentile}, µs", pick(slices, percentile))


def latency(stage: Stage) -> None:
    request = write_request(stage.folder, 2)
    with everyone(stage) as targets:
        slices = alternate(
            targets | {"direct": stage.vendor},
            lambda target: send_calls(target, request, 1, scheme="https" if target is stage.vendor else "http"),
        )
    for percentile in ("p50", "p99"):
        figures = pick(slices, percentile)
        direct = median(figures.pop("direct"))
        compare(
            f"Added latency, one connection, {percentile}, µs",
            {name: [x - direct for x in each] for name, each in figures.items()},
        )


def memory(stage: Stage) -> None:
    for count, kilobytes in [(500, 2), (5000, 2), (500, 256)]:
        request = write_request(stage.folder, kilobytes, "x-events-per-second: 1\n")
        figures = {}
        for name in CONTENDERS:
            with stage.start(name, streams=True, large=kilobytes > 8) as target:
                before = hold_streams(target, request, 1, 2)["memory"]
                figures[name] = [(hold_streams(target, request, count, 1)["memory"] - before) / count]
        compare(f"Memory per open stream, {count:,} streams, {kilobytes} KB prompts, KB", figures)


def rest(stage: Stage) -> None:
    ready, idle, used = ({name: [] for name in CONTENDERS} for _ in range(3))
    for _, name in itertools.product(range(ROUNDS), CONTENDERS):
        with stage.start(name) as target:
            time.sleep(0.2)
            ready[name].append(target.seconds_to_listen * 1000)
            idle[name].append(memory_kb(target.pid) / 1024)
            assert fetch(f"http://127.0.0.1:{target.port}", "/openai/v1/chat/completions").status == 200
            used[name].append(memory_kb(target.pid) / 1024)
    compare("Time until it accepts, ms", ready)
    compare("Resident memory at start, MB", idle)
    compare("Resident memory after a first TLS call, MB", used)


def log(stage: Stage) -> None:
    request = write_request(stage.folder, 2)
    with stage.start("Backstop") as quiet, stage.start("Backstop", access_log=True) as logging:
        cpu = pick(alternate({"Backstop": logging, "quiet": quiet}, lambda target: send_calls(target, request)), "cpu")
    row("CPU per 2 KB call with a JSON access log, µs", cpu, ratio(cpu["Backstop"], cpu["quiet"]) + " of without")


def keys(stage: Stage) -> None:
    request = write_request(stage.folder, 2)
    with stage.start("Backstop") as plain, stage.start("Backstop") as small, stage.start("Backstop") as large:
        for target, wanted in [(small, 100_000), (large, 1_000_000)]:
            while wanted > 0:
                wanted -= send_calls(target, request, keyed=True)["calls"]
        targets = {"plain": plain, "small": small, "large": large}
        slices = alternate(targets, lambda target: send_calls(target, request, keyed=target is not plain))
    rate = {name: [x / 1000 for x in each] for name, each in pick(slices, "rate").items()}
    row(
        "Keyed calls on SQLite from 100,000 keys, 1,000/s",
        {"Backstop": rate["small"]},
        ratio(rate["small"], rate["plain"]) + " of unkeyed",
    )
    row(
        "The same from 1,000,000 keys",
        {"Backstop": rate["large"]},
        ratio(rate["large"], rate["small"]) + " of the row above",
    )


def bulk(stage: Stage) -> None:
    with stage.start("Backstop") as target:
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
            "And by a slow reader of a 1 GB answer, MB",
            {"Backstop": [(memory_kb(target.pid, "VmHWM") - before) / 1024]},
            "",
        )


GROUPS: dict[str, Callable[[Stage], None]] = {
    "small": lambda stage: calls_of(stage, 2),
    "large": lambda stage: calls_of(stage, 256),
    **{group.__name__: group for group in (events, latency, memory, rest, log, keys, bulk)},
    "rescue": lambda stage: rescue(stage.folder),
}

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"no such rows: {', '.join(unknown)}. Choose from: {', '.join(GROUPS)}")
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
print("| Measure | Backstop | nginx | HAProxy | Ratio to the better peer |\n|---|--:|--:|--:|---|")
with tempfile.TemporaryDirectory() as scratch, Stage(Path(scratch)) as the_stage:
    for chosen in sys.argv[1:] or GROUPS:
        GROUPS[chosen](the_stage)
