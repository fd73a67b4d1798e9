"""A host that is short of descriptors, disk or threads ends no process, and fails no call that it need not."""

import hashlib
import http.client
import itertools
import json
import random
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.proxy import BATCHES, CHAT, eventually, fetch
from tests.harness.usage import descriptors
from tests.harness.vendor import after, reply

DESCRIPTORS = 128


def cap_descriptors(proxy):
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def call_on_a_kept_connection(proxy, body=b"{}"):
    client = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=20)
    client.request("POST", CHAT, body)
    answer = client.getresponse()
    answer.read()
    assert answer.status == 200
    return client


def test_the_health_check_answers_while_calls_hold_every_descriptor(serve, vendor):
    released = threading.Event()
    vendor.play(after(released, reply()))
    proxy = serve()
    cap_descriptors(proxy)
    with ThreadPoolExecutor(70) as pool:
        calls = [pool.submit(call_on_a_kept_connection, proxy) for _ in range(70)]
        eventually(lambda: descriptors(proxy.process.pid) >= DESCRIPTORS - 16)
        assert fetch(proxy.admin, "/healthz", None, method="GET").status == 200
        released.set()
    idle = [call.result() for call in calls]
    assert proxy.call(CHAT).status == 200
    for client in idle:
        client.close()


def test_idle_clients_make_way_for_new_ones(serve, vendor):
    vendor.play(reply())
    proxy = serve()
    cap_descriptors(proxy)
    clients = [call_on_a_kept_connection(proxy) for _ in range(DESCRIPTORS)]
    assert len(vendor.seen) == DESCRIPTORS
    for client in clients:
        client.close()


@pytest.mark.parametrize("path", [CHAT, "/openai/v1/files"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_full_disk_fails_only_a_body_that_memory_cannot_hold(serve, vendor, path, is_chunked):
    vendor.play(reply(429), reply())
    proxy = serve(wrapper=["prlimit", "--fsize=500000"], limits={"memory": "64MiB"})
    body = json.dumps({"model": "m", "input": random.Random(1).randbytes(1_500_000).hex()}).encode()
    assert proxy.call(path, iter([body]) if is_chunked else body).status == 200
    assert [seen.digest for seen in vendor.seen] == [hashlib.sha256(body).hexdigest()] * 2
    assert proxy.call(path, iter([body] * 20) if is_chunked else body * 20).status == 507


def test_a_store_that_has_filled_its_disk_takes_keys_again_as_they_expire(serve, vendor, tmp_path):
    vendor.play(reply(200, "x" * 50_000))
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"',
        disk,
    ]
    proxy = serve({"idempotency": {"ttl": "4s"}}, wrapper=mount, data_dir=str(disk))
    statuses = (proxy.call(BATCHES, headers={"Idempotency-Key": key}).status for key in itertools.count())
    assert 503 in itertools.islice(statuses, 200)
    eventually(lambda: next(statuses) == 200)
