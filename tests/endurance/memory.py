"""Peak memory under the loads that strain limits.memory, at its default and at 64 MiB.

Usage: memory [CASE...]. Fails if a peak passes the limit by 32 MB, or a case gets a wrong answer.
"""

import contextlib
import json
import resource
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness.proxy import BATCHES, CHAT, Proxy, eventually
from tests.harness.redis import Redis
from tests.harness.usage import memory_kb
from tests.harness.vendor import Vendor, after, hang, reply

MB = 1 << 20
EMBEDDINGS = "/openai/v1/embeddings"


def answer_of(size):
    return b'{"data":"' + b"x" * size + b'"}'


def slow_client(proxy, key=None, body=b"{}"):
    """Sends a request, and reads nothing."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", proxy.port))
    header = "" if key is None else f"Idempotency-Key: {key}\r\n"
    client.sendall(
        f"POST {EMBEDDINGS} HTTP/1.1\r\nHost: a\r\n{header}Content-Length: {len(body)}\r\n\r\n".encode() + body
    )
    return client


def hold_open(clients):
    assert {client.recv(12, socket.MSG_WAITALL) for client in clients} == {b"HTTP/1.1 200"}
    time.sleep(3)
    for client in clients:
        client.close()


def keyed_answers(serve, vendor, **keys):
    """20 keyed answers of 17 MB at once, and their replays"""
    answer, all_in = answer_of(17 * MB), threading.Barrier(20)
    vendor.play(lambda exchange: (all_in.wait(30), reply(200, answer)(exchange)))
    proxy = serve(**keys)
    with ThreadPoolExecutor(20) as pool:
        for _ in range(2):
            assert all(
                pool.map(lambda n: proxy.call(EMBEDDINGS, headers={"Idempotency-Key": n}).body == answer, range(20))
            )
    assert len(vendor.seen) == 20


def keyed_on_redis(serve, vendor):
    """The same on Redis"""
    with tempfile.TemporaryDirectory() as folder, Redis(folder) as redis:
        keyed_answers(serve, vendor, store=redis.url)


def slow_readers(serve, vendor):
    """60 clients that do not read an 11 MB answer"""
    vendor.play(reply(200, answer_of(11 * MB)))
    proxy = serve()
    hold_open([slow_client(proxy) for _ in range(60)])


def slow_replays(serve, vendor):
    """50 that do not read a replay of 17 MB"""
    vendor.play(reply(200, answer_of(17 * MB)))
    proxy = serve()
    for key in range(50):
        proxy.call(EMBEDDINGS, headers={"Idempotency-Key": key})
    hold_open([slow_client(proxy, key) for key in range(50)])


def joiners(serve, vendor):
    """2,000 that join one 8 MB answer, and do not read it"""
    joined = threading.Event()
    vendor.play(after(joined, reply(200, answer_of(8 * MB))))
    proxy = serve()
    clients = [slow_client(proxy, "k") for _ in range(2000)]
    eventually(lambda: proxy.metric("calls_in_progress") == 2000)
    joined.set()
    hold_open(clients)


def queued(serve, vendor):
    """4,000 keyed calls of 60 KB in a queue, whose clients have left"""
    vendor.play(hang)
    proxy = serve({"max_in_flight": 1})
    for key in range(4000):
        slow_client(proxy, key, answer_of(60_000)).close()
    eventually(lambda: proxy.metric("queued_calls") + proxy.metric("requests_total") == 3999)


def fallback_model(serve, vendor):
    """A fallback's `model` in a prompt of 200 MB"""
    vendor.play(reply(500), reply())
    proxy = serve({"fallbacks": [{"model": "small"}]})
    assert proxy.call(CHAT, json.dumps({"image": "A" * 200 * MB, "model": "large", "n": 1})).status == 200


def long_prompt(serve, vendor):
    """A keyed prompt of 50 MB in a million messages, which falls back"""
    vendor.play(lambda exchange: reply(500 if b'"large"' in exchange.seen.body[:99] else 200)(exchange))
    proxy = serve({"fallbacks": [{"model": "small"}]})
    prompt = json.dumps({"model": "large", "messages": [{"role": "user", "content": 'a "quoted" word'}] * MB}).encode()
    waits = []
    with ThreadPoolExecutor() as pool:
        call = pool.submit(proxy.call, CHAT, prompt, {"Idempotency-Key": "k"})
        while not call.done():
            began = time.monotonic()
            proxy.call("/no-such-route")
            waits.append(time.monotonic() - began)
    assert call.result().status == 200
    print(f"  the longest of {len(waits)} calls beside it took {max(waits) * 1000:.0f} ms")


def large_events(serve, vendor):
    """Events of 25 and of 40 MB"""
    proxy = serve()
    for size in (25 * MB, 40 * MB):
        event = b'data: {"choices":[{"delta":{"content":"%s"}}]}\n\n' % (b"x" * size)
        vendor.play(reply(200, event + b"data: [DONE]\n\n", {"Content-Type": "text/event-stream"}))
        fits = 2 * size < proxy.metric("memory_limit_bytes")
        assert proxy.call(CHAT).body.startswith(event) == fits


def flood(serve, vendor):
    """9,000 calls at once to a vendor that hangs"""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as silent:
        proxy = serve({"upstream": f"https://localhost:{silent.getsockname()[1]}"})
        clients = [slow_client(proxy, body=answer_of(2000)) for _ in range(9000)]
        time.sleep(8)
        for client in clients:
            client.close()
        eventually(lambda: proxy.call(BATCHES, headers={"Backstop-Timeout": "0.1s"}).status == 504)


CASES = [
    keyed_answers,
    keyed_on_redis,
    slow_readers,
    slow_replays,
    joiners,
    queued,
    fallback_model,
    long_prompt,
    large_events,
    flood,
]


def measure(case, limits):
    """Gives the limit, the peak, and what is resident four seconds later."""
    with tempfile.TemporaryDirectory() as folder, Vendor() as vendor, contextlib.ExitStack() as stack:
        started = []

        def serve(route=None, **keys):
            routes = {"openai": {"upstream": vendor.url, **(route or {})}}
            policy = {"routes": routes, "limits": limits, "shutdown": {"drain": "0s"}, "log": {"access": False}, **keys}
            started.append(stack.enter_context(Proxy(Path(folder), policy)))
            return started[0]

        case(serve, vendor)
        time.sleep(4)
        resident = [memory_kb(started[0].process.pid, field) / 1024 for field in ("VmHWM", "VmRSS")]
        return started[0].metric("memory_limit_bytes") / MB, *resident


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
over = []
for each in CASES:
    if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
        print(each.__doc__, flush=True)
        for limit, peak, later in (measure(each, limits) for limits in ({}, {"memory": "64MiB"})):
            print(f"  limit {limit:.0f} MiB: peak {peak:.0f}, later {later:.0f}", flush=True)
            over += [each.__name__] * (peak > limit + 30)
assert not over, over
