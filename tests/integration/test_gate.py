"""The gate in the real binary, across workers."""

import json
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.proxy import CHAT, command, eventually, finish_call
from tests.harness.vendor import after, reply


def prompt(number):
    return json.dumps({"model": "m", "seed": number})


@pytest.mark.workers
def test_calls_park_in_an_outage_and_all_succeed_after_it(serve, vendor):
    vendor.play(reply(500))
    proxy = serve({"retry": {"max_attempts": 50}}, workers=4)
    calls = [proxy.begin(CHAT, prompt(number)) for number in range(2)]
    eventually(lambda: proxy.metric("open_circuits", route="openai") == 1)  # until then, a wait is only a backoff
    calls += [proxy.begin(CHAT, prompt(number)) for number in range(2, 22)]
    eventually(lambda: proxy.metric("parked_calls", route="openai") == 22)
    assert json.loads(proxy.page("/status").body)["gates"][0]["parked"] > 0

    vendor.play(reply(200))
    assert {finish_call(call).status for call in calls} == {200}
    eventually(lambda: proxy.metric("waits_total", reason="outage") >= 20)
    eventually(lambda: sum(any(s.get("wait") == "outage" for s in c["steps"]) for c in proxy.logged("call")) >= 20)


@pytest.mark.workers
def test_workers_share_a_stated_limit(serve, vendor):
    proxy = serve({"pacing": {"requests_per_minute": 2}, "patience": "10s"}, workers=4)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: proxy.call(CHAT, prompt(number)), range(8)))
    assert len(vendor.seen) == 2
    assert [answer.headers["backstop-gave-up"] for answer in answers].count("rate_limited") == 6


def test_running_out_of_descriptors_only_makes_connections_wait(serve, vendor):
    vendor.play(after(0.1, reply(200)))
    proxy = serve()
    proxy.call(CHAT)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    calls = [proxy.begin(CHAT, prompt(number), {"Connection": "close"}) for number in range(150)]
    assert {(answer.status, answer.headers["backstop-attempts"]) for answer in map(finish_call, calls)} == {(200, "1")}


def test_explain_counts_the_gates_waits():
    assert "The gate may hold it for 3m more" in command("explain", "POST", CHAT).stdout
