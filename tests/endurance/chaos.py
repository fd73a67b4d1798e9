"""Three replicas on one Redis take keyed side effects, while replicas are killed and paused and Redis is restarted.

Usage: chaos [KEYS]. Fails if any key runs twice, or a client gets an answer that is not its key's.
"""

import collections
import contextlib
import http.client
import random
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness.proxy import BATCHES, Proxy, free_port
from tests.harness.redis import Redis
from tests.harness.vendor import Vendor, drop, reply

KEYS = int(sys.argv[1]) if sys.argv[1:] else 10_000
COPIES = 3
dice = random.Random(1)
executed, outcomes, faults = [], [], collections.Counter()


def act(exchange):
    if dice.random() < 0.05:
        return reply(429)(exchange)
    key = exchange.headers["idempotency-key"]
    executed.append(key)
    time.sleep(dice.uniform(0, 0.4))
    (drop if dice.random() < 0.02 else reply(200, key))(exchange)


def send_until_settled(replicas, key):
    """As an application would: to any replica, and again after anything that invites it."""
    while True:
        with contextlib.suppress(OSError, http.client.HTTPException):
            answer = dice.choice(replicas).call(BATCHES, headers={"Idempotency-Key": key})
            if answer.whole and (answer.status == 200 or answer.headers["x-should-retry"] == "false"):
                assert answer.status != 200 or answer.body.decode() == key
                return outcomes.append(answer.status)
        time.sleep(0.2)


def disturb(replicas, redis, done):
    while not done.wait(dice.uniform(0.5, 4)):
        fault = dice.choice(["replica killed", "replica paused", "Redis killed"])
        faults[fault] += 1
        victim = redis if fault == "Redis killed" else dice.choice(replicas)
        if fault == "replica paused":
            victim.process.send_signal(signal.SIGSTOP)
            time.sleep(dice.choice([1, 8]))  # within its leases, and past them
            victim.process.send_signal(signal.SIGCONT)
        else:
            victim.kill()
            time.sleep(dice.random())
            victim.start()


def main(folder, stack):
    vendor = stack.enter_context(Vendor())
    vendor.play(act)
    redis = stack.enter_context(Redis(folder, "--appendonly", "yes"))
    replicas = []
    for number in range(3):
        policy = {
            "listen": f"127.0.0.1:{free_port()}",
            "store": redis.url,
            "routes": {"openai": {"upstream": vendor.url}},
        }
        replicas.append(stack.enter_context(Proxy(folder / str(number), policy)))

    # Two copies of a key race each other, and the third comes much later.
    keys = [str(n) for n in range(KEYS) for _ in range(COPIES - 1)] + [str(n) for n in range(KEYS)]
    done = threading.Event()
    with ThreadPoolExecutor(65) as pool:
        disturbing = pool.submit(disturb, replicas, redis, done)
        try:
            list(pool.map(lambda key: send_until_settled(replicas, key), keys))
        finally:
            done.set()
        disturbing.result()

    twice = len(executed) - len(set(executed))
    print(f"{KEYS} keys, {COPIES} requests each. Faults: {dict(faults)}")
    print(f"Answers: {dict(collections.Counter(outcomes))}. Executed: {len(set(executed))} keys, {twice} of them twice")
    assert twice == 0


with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as processes:
    main(Path(scratch), processes)
