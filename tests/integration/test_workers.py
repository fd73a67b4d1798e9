"""State that workers share."""

import collections
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, eventually, finish_call
from tests.harness.redis import Redis
from tests.harness.vendor import after, reply, stream

pytestmark = pytest.mark.workers


@pytest.mark.parametrize("store", ["sqlite", "memory", "redis"])
def test_duplicates_on_all_workers_share_one_call_while_the_policy_reloads(serve, vendor, store, tmp_path, cleanup):
    vendor.play(after(0.01, stream(OPENAI.whole_stream)))
    keys = {"max_in_flight": 4, "hedge": {"after": "1m"}}
    proxy = serve(keys, workers=4, store=cleanup(Redis(tmp_path)).url if store == "redis" else store)

    def call(number):
        if number % 100 == 50:
            proxy.reload()
        if number % 20 == 0:
            proxy.page("/")
        return proxy.call(CHAT, headers={"Idempotency-Key": number // 10}).body.decode()

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(call, range(200))) == {"".join(OPENAI.whole_stream)}
    assert collections.Counter(seen.headers["idempotency-key"] for seen in vendor.seen) == {
        str(n): 1 for n in range(20)
    }


def test_workers_share_one_queue(serve, vendor):
    gate = threading.Event()
    vendor.play(after(gate, reply()))
    proxy = serve({"max_in_flight": 2}, workers=4)
    calls = [proxy.begin(BATCHES) for _ in range(12)]
    eventually(lambda: proxy.metric("queued_calls") == 10 and len(vendor.seen) == 2)
    gate.set()
    assert {finish_call(call).status for call in calls} == {200}


def test_workers_share_the_budget_the_breaker_and_cooldowns(serve, vendor):
    vendor.play(reply(500))
    proxy = serve(
        {
            "retry": {"budget": {"ratio": 0, "min_per_second": 0}},
            "timeouts": {"total": "5s"},
            "breaker": {"open_for": "1m"},
        },
        workers=4,
    )
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda n: proxy.call(CHAT, str(n)).headers["backstop-gave-up"], range(20))) == {
            "budget_exhausted"
        }
        assert set(pool.map(lambda _: proxy.call(CHAT).headers["backstop-gave-up"], range(8))) == {"circuit_open"}
        vendor.play(reply(429, headers={"Retry-After": 50}))
        proxy.call(CHAT, '{"model":"other"}')
        assert set(pool.map(lambda _: proxy.call(CHAT, '{"model":"other"}').status, range(8))) == {429}
    assert len(vendor.seen) == 1


def test_a_retry_on_another_worker_rejoins(serve, vendor):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "once")))
    proxy = serve(workers=2)
    first = proxy.begin(CHAT, headers={"x-stainless-read-timeout": "0.001", "x-stainless-retry-count": 0})
    eventually(lambda: vendor.seen)
    first.close()
    eventually(lambda: proxy.metric("client_connections") == 0)
    second = proxy.begin(CHAT, headers={"x-stainless-read-timeout": "60", "x-stainless-retry-count": 1})
    gate.set()
    assert (finish_call(second).body, len(vendor.seen)) == (b"once", 1)
