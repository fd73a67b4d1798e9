"""Mixed traffic with 20% faults and reloads, through one proxy that is never stopped and one that gets kill -9.

Usage: soak [SECONDS]. The first proxy shows whether memory and descriptors stay flat.
"""

import collections
import contextlib
import http.client
import json
import random
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import trustme

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, Proxy, free_port
from tests.harness.usage import descriptors, memory_kb
from tests.harness.vendor import Vendor, drop, hang, reply, reset, stream

SECONDS = int(sys.argv[1]) if sys.argv[1:] else 1200
CLIENTS = 16
REFUSALS = [reply(429, headers={"retry-after-ms": 20}), reply(529)]
IN_DOUBT = [reply(500), drop, reset, hang]
EARLY = [stream([*OPENAI.preamble, OPENAI.overloaded]), stream(OPENAI.preamble)]
LATE = [stream(OPENAI.text), stream([OPENAI.text[0], OPENAI.text[1][:9]], then=drop), stream(OPENAI.text, then=hang)]
WHOLE = {"plain": json.dumps(OPENAI.plain), "stream": "".join(OPENAI.whole_stream), "effect": "{}"}
dice = random.Random(1)
effects, events = [], []


def answer(exchange):
    kind = exchange.headers["x-kind"]
    step = stream(OPENAI.whole_stream) if kind == "stream" else reply(200, WHOLE[kind])
    if dice.random() < 0.2:
        step = dice.choice(REFUSALS + IN_DOUBT + (EARLY + LATE if kind == "stream" else []))
    if kind == "effect" and step not in REFUSALS:
        effects.append(exchange.headers["idempotency-key"])
    exchange.server.seen.clear()
    step(exchange)


def judge(kind, got):
    if got.status != 200:
        return "side effect in doubt" if kind == "effect" else "repeatable failed"
    if not got.whole:
        return "cut, and it showed"
    if got.body.decode() != WHOLE[kind]:
        return "silently truncated"
    return "side effect done" if kind == "effect" else "repeatable succeeded"


def client(proxies, end):
    while time.monotonic() < end:
        kind = dice.choice(list(WHOLE))
        headers = {"x-kind": kind, "Authorization": uuid.uuid4().hex}
        if kind == "effect" or dice.random() < 0.3:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        body = json.dumps({"input": "x" * dice.choice([100] * 50 + [200_000] * 5 + [2_000_000]), "model": "m"})
        for _ in range(3 if kind == "effect" else 1):
            try:
                events.append(
                    judge(kind, dice.choice(proxies).call(BATCHES if kind == "effect" else CHAT, body, headers))
                )
            except (OSError, http.client.HTTPException):
                events.append("proxy was down")
            time.sleep(0.05)


def main(folder, stack):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    vendor = stack.enter_context(Vendor(authority.issue_cert("localhost")))
    vendor.play(answer)
    route = {
        "upstream": vendor.url,
        "ca_file": "../ca.pem",
        "timeouts": {"attempt": "1s", "idle": "1s"},
        "retry": {"backoff": {"base": "20ms"}},
        "idempotency": {"ttl": "2m"},
    }
    policy = {"workers": 2, "data_dir": "../data", "log": {"access": False}, "routes": {"openai": route}}
    proxies = [
        stack.enter_context(Proxy(folder / name, policy | {"listen": f"127.0.0.1:{free_port()}"})) for name in "ab"
    ]
    steady, victim = proxies

    end, samples = time.monotonic() + SECONDS, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, proxies, end) for _ in range(CLIENTS)]
        while time.monotonic() < end:
            time.sleep(dice.uniform(1, 5))
            samples.append((memory_kb(steady.process.pid) / 1024, descriptors(steady.process.pid)))
            dice.choice(proxies).reload()
            events.append("reload")
            if dice.random() < 0.2:
                victim.kill()
                victim.start()
                events.append("kill -9")
        for each in clients:
            each.result()

    seen = collections.Counter(events)
    success = seen["repeatable succeeded"] / (seen["repeatable succeeded"] + seen["repeatable failed"])
    quarters = [samples[len(samples) * i // 4 : len(samples) * (i + 1) // 4] for i in range(4)]
    memory, open_files = ([round(median(sample[i] for sample in quarter), 1) for quarter in quarters] for i in (0, 1))
    print(dict(seen))
    print(f"Side effects: {len(set(effects))}, of them twice: {len(effects) - len(set(effects))}")
    print(f"Repeatable calls that succeeded, of those that were not cut once live: {success:.3%}")
    print(f"By quarter, median MB: {memory}, descriptors: {open_files}")
    assert len(effects) == len(set(effects)) and seen["silently truncated"] == 0 and success >= 0.999
    assert memory[3] <= 1.1 * memory[1] and open_files[3] <= open_files[1] + CLIENTS


with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as processes:
    main(Path(scratch), processes)
