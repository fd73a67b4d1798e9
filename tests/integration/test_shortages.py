"""A host that is short of descriptors, disk or threads ends no process, and fails no call that it need not."""

import http.client
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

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
        assert fetch(proxy.admin_url, "/healthz", None, method="GET").status == 200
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
