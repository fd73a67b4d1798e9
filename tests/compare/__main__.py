"""Runs real clients against a faulty stub, direct and through Backstop's default policy, and fails where direct wins.

Arguments narrow it to the clients or faults that they name. `ci` stands for those that ./dev test has time for.
"""

import contextlib
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from tests.compare.clients import CLIENTS, Client
from tests.compare.faults import APIS, FAULTS, SIDE_EFFECT, Fault, Stub, keyed_link_to
from tests.compare.process import run_client
from tests.harness.aws import KEYS, if_signed
from tests.harness.http2 import plain_node_front
from tests.harness.proxy import Proxy

MAX_ATTEMPTS = 5
PATIENCE = 300
PATIENCE_WITH_A_HANG = 60
RUNS_AT_ONCE = 24
STARTING = threading.Lock()
BEDROCK = {"vendor": "bedrock", "auth": "aws"}
ROUTES = {
    "responses": {"vendor": "openai"},
    "azure": {"vendor": "openai"},
    "converse": BEDROCK,
    "invoke": BEDROCK,
    "claude on vertex": {"vendor": "vertex"},
    "gemini on vertex": {"vendor": "vertex"},
}


@dataclass
class Run:
    result: str
    requests: int
    seconds: float
    output: str

    def __str__(self) -> str:
        return f"{self.result} ({self.requests}, {self.seconds:.0f} s)"


def runnable_tasks() -> int:
    time.sleep(0.03)
    return int(Path("/proc/loadavg").read_text().split()[3].split("/")[0])


def wait_for_a_free_core() -> None:
    """A client that starts up beside too many others would time out for want of one."""
    with STARTING:
        give_up = time.monotonic() + 5
        while (
            mean(runnable_tasks() for _ in range(5)) > len(os.sched_getaffinity(0)) + 1 and time.monotonic() < give_up
        ):
            pass


def run(client: Client, fault: Fault, proxied: bool) -> Run:
    wait_for_a_free_core()
    dialect = APIS[client.api]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        Stub() as vendor,
        contextlib.ExitStack() as stack,
    ):
        steps = fault.steps(dialect, client.always_streams or fault.action == "stream")
        signs = proxied and ROUTES.get(client.api) == BEDROCK
        vendor.play(*(map(if_signed, steps) if signs else steps))
        vendor.bytes_per_second = fault.bytes_per_second
        url, prefix = f"http://127.0.0.1:{vendor.server_port}", ""
        if proxied:
            routes = {"api": {"upstream": url, **ROUTES.get(client.api, {"vendor": client.api}), **fault.route}}
            url, prefix = stack.enter_context(Proxy(Path(scratch, "proxy"), {"routes": routes}, KEYS)).url, "/api"
        if fault.loses_first_answer:
            link = stack.enter_context(Stub())
            link.play(*keyed_link_to(url))
            url = f"http://127.0.0.1:{link.server_port}"
        if client.needs_http2 and (fault.loses_first_answer or not proxied):
            url = stack.enter_context(plain_node_front(url)).url

        home = Path(scratch, "home")
        home.mkdir()
        launch = client.launch(url + prefix + dialect.base_path, fault, home)
        began = time.monotonic()
        result, output = run_client(launch, home, PATIENCE_WITH_A_HANG if fault.name == "hang" else PATIENCE)
        if fault.loses_first_answer and len(link.heads) == 1:  # it does not resend, so its application does
            result, output = run_client(launch, home, PATIENCE)
        return Run(result, len(vendor.heads), time.monotonic() - began, output)


def complaint(client: Client, fault: Fault, direct: Run, proxied: Run) -> str | None:
    if direct.requests == 0 or proxied.requests == 0:
        return "the client never called"
    if fault.route == SIDE_EFFECT and proxied.requests > 1:
        return "a side effect ran twice"
    if fault.name == "500 in doubt":
        return None  # direct, it succeeds only by running twice
    if (
        fault.name == "slow response"
        and (paid := client.pays_for_slow_answer)
        and (proxied.result, proxied.requests) != ("ok", paid)
    ):
        return "it did not rejoin"
    if direct.result == "ok" and proxied.result != "ok":
        return "it succeeds only direct"
    if proxied.result == "truncated":
        return "a truncation got through"
    if proxied.requests > direct.requests + MAX_ATTEMPTS - 1:
        return "retries multiplied"
    return None


def main(words: list[str]) -> int:
    clients = [each for each in CLIENTS if each.name in words or ("ci" in words and each.in_ci)] or CLIENTS
    faults = [each for each in FAULTS if each.name in words] or FAULTS
    cases = [(client, fault) for client in clients for fault in faults if client.can_meet(fault)]
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        longest_first = sorted(cases, key=lambda case: (case[0].name != "LangChain JS", "endless" not in case[1].name))
        runs = {
            (c.name, f.name): [pool.submit(run, c, f, proxied) for proxied in (False, True)] for c, f in longest_first
        }

    complaints = []
    print("| Client | Fault | Direct | Through Backstop |\n|---|---|---|---|")
    for client, fault in cases:
        direct, proxied = (each.result() for each in runs[client.name, fault.name])
        print(f"| {client.name} | {fault.name} | {direct} | {proxied} |")
        if reason := complaint(client, fault, direct, proxied):
            complaints.append(f"{client.name}, {fault.name}: {reason}\n{proxied.output}")
    print(*complaints, f"compare: {len(cases) - len(complaints)} passed, {len(complaints)} failed", sep="\n")
    return 1 if complaints else 0


sys.exit(main(sys.argv[1:]))
