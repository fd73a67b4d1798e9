"""Three replicas take keyed side effects, while they and their Redis are killed, paused, failed over and resharded.

Usage: chaos SETUP [KEYS]. Fails if a key that Redis had kept runs twice, or a client gets another key's answer.
"""

import collections
import contextlib
import hashlib
import http.client
import os
import random
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.endurance.redis_faults import SETUPS, kill, pause
from tests.harness.proxy import BATCHES, Proxy, free_port
from tests.harness.redis import DURABLE
from tests.harness.vendor import Vendor, drop, reply

SETUP = sys.argv[1]
KEYS = int(sys.argv[2]) if sys.argv[2:] else 10_000
COPIES = 3
CREDENTIAL = "Bearer chaos"
dice = random.Random(1)
executed, kept, outcomes, faults = collections.Counter(), set(), [], collections.Counter()
repeated_though_kept = []


def answer_to(key):
    """One in a hundred is large enough to need a connection of its own to Redis."""
    number = int(key)
    return key + " " * (0 if number % 100 else 300_000 if number % 1000 else 5_000_000)


def record_name(key):
    fields = ["openai", f"\nauthorization:{CREDENTIAL}\n", key]
    return "backstop:{" + hashlib.sha256("".join(f"{len(each)}:{each}" for each in fields).encode()).hexdigest() + "}"


def holds(node, key):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", node.port), timeout=0.2) as link:
        link.sendall(f"READONLY\r\nEXISTS {record_name(key)}\r\n".encode())
        replies = link.makefile("rb")
        return [replies.readline(), replies.readline()][1] == b":1\r\n"
    return False


def act(exchange, nodes):
    if dice.random() < 0.05:
        return reply(429)(exchange)
    key = exchange.headers["idempotency-key"]
    executed[key] += 1
    if key in kept:
        repeated_though_kept.append(key)
    time.sleep(dice.uniform(0, 0.4))
    # A lone server keeps what it has written. Otherwise a claim is kept once a second node has it.
    if len(nodes) == 1 or sum(holds(node, key) for node in nodes) > 1:
        kept.add(key)
    (drop if dice.random() < 0.02 else reply(200, answer_to(key)))(exchange)


def send_until_settled(replicas, key):
    """As an application would: to any replica, and again after anything that invites it."""
    while True:
        with contextlib.suppress(OSError, http.client.HTTPException):
            answer = dice.choice(replicas).call(BATCHES, headers={"Idempotency-Key": key, "Authorization": CREDENTIAL})
            if answer.whole and (answer.status == 200 or answer.headers["x-should-retry"] == "false"):
                assert answer.status != 200 or answer.body.decode() == answer_to(key)
                return outcomes.append(answer.status)
        time.sleep(0.2)


def disturb(replicas, redis, redis_faults, done):
    choices = {
        "replica killed": lambda: kill(dice.choice(replicas), dice.random()),
        "replica paused": lambda: pause(dice.choice(replicas), dice.choice([1, 8])),  # within its leases, and past them
        **{name: lambda fault=fault: fault(redis, dice) for name, fault in redis_faults.items()},
    }
    while not done.wait(dice.uniform(0.5, 4)):
        name = dice.choice(list(choices))
        faults[name] += 1
        choices[name]()


def main(folder, stack):
    start, redis_faults = SETUPS[SETUP]
    redis = stack.enter_context(start(folder, *DURABLE))
    vendor = stack.enter_context(Vendor())
    vendor.play(lambda exchange: act(exchange, getattr(redis, "nodes", [redis])))
    replicas = []
    for number in range(3):
        policy = {
            "listen": f"127.0.0.1:{free_port()}",
            "store": redis.url,
            "routes": {"openai": {"upstream": vendor.url}},
        }
        options = {"binary": os.environ["RELEASED_BACKSTOP"]} if SETUP == "upgrade" and number == 0 else {}
        replicas.append(stack.enter_context(Proxy(folder / str(number), policy, **options)))

    # Two copies of a key race each other, and the third comes much later.
    keys = [str(n) for n in range(KEYS) for _ in range(COPIES - 1)] + [str(n) for n in range(KEYS)]
    done = threading.Event()
    with ThreadPoolExecutor(65) as pool:
        disturbing = pool.submit(disturb, replicas, redis, redis_faults, done)
        try:
            list(pool.map(lambda key: send_until_settled(replicas, key), keys))
        finally:
            done.set()
        disturbing.result()

    twice = sum(count > 1 for count in executed.values())
    print(f"{SETUP}: {KEYS} keys, {COPIES} requests each. Faults: {dict(faults)}")
    print(f"Answers: {dict(collections.Counter(outcomes))}. Executed: {len(executed)} keys, {len(kept)} seen kept")
    print(f"Twice: {twice}, of which Redis had kept {len(repeated_though_kept)}")
    assert not repeated_though_kept
    # After each failover, a Sentinel set has no replica for a good while.
    assert len(kept) > len(executed) / (5 if SETUP == "sentinel" else 2), (
        "too few keys were seen kept for this to show anything"
    )


with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as processes:
    main(Path(scratch), processes)
