"""Portkey's gateway, as one that a user might pick instead."""

import dataclasses
import shutil
from pathlib import Path

from tests.bench import traffic
from tests.bench.load import load
from tests.bench.stage import CORES, Stage
from tests.bench.table import alternate, compare_with_own, pick
from tests.harness.proxy import free_port
from tests.harness.usage import memory_kb

PROGRAM = Path(__file__).with_name("node_modules") / "@portkey-ai/gateway/build/start-server.js"


def portkey(stage: Stage) -> None:
    port, shape = free_port(), dataclasses.replace(traffic.CHAT, path="/v1/chat/completions")
    headers = "x-portkey-provider: openai\nx-portkey-forward-headers: x-shape\n"
    headers += f"x-portkey-custom-host: https://localhost:{stage.vendor.port}/v1\n"
    command = ["env", "-i", "NODE_EXTRA_CA_CERTS=ca.pem", shutil.which("node"), PROGRAM, f"--port={port}", "--headless"]
    with (
        stage.start() as ours,
        stage.launch(command, port, CORES[-1]) as theirs,
        load(stage, ours, "calls", 64, shapes=[traffic.CHAT]) as on_ours,
        load(stage, theirs, "calls", 64, 2, headers, [shape]) as on_theirs,
    ):
        cpu = pick(alternate({"Backstop": on_ours, "Portkey": on_theirs}, lambda one: one.call(500), 20), "cpu")
        memory = {"Backstop": [memory_kb(ours.pid) / 1024], "Portkey": [memory_kb(theirs.pid) / 1024]}
    compare_with_own("CPU per 2 KB chat call, µs", cpu, "Portkey")
    compare_with_own("Resident memory after those calls, MB", memory, "Portkey")
