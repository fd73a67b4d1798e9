"""Bounds on spending, with real stores and several processes."""

import collections
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.harness.proxy import CHAT, command, eventually
from tests.harness.redis import Redis
from tests.harness.vendor import Vendor, after, reply

USED = reply(body={"usage": {"prompt_tokens": 20, "completion_tokens": 980}})
PRICES = {"m": {"input": 1000, "output": 1000}}
LOOP = """
import os, sys, urllib.request as web
for n in range(int(sys.argv[1])):
    web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model": "m", "seed": %d}' % n).read()
"""


def ask(proxy, **more):
    return proxy.call(CHAT, json.dumps({"model": "m", **more})).status


@pytest.mark.workers
@pytest.mark.parametrize("limit", [{"max_tokens": 1000}, {}], ids=["max_tokens", "no limit"])
def test_64_callers_on_two_workers_overshoot_by_less_than_one_call(serve, vendor, limit):
    vendor.play(after(0.05, USED))
    proxy = serve({"spend": {"tokens": 100_500, "per": "300d"}}, workers=2)
    with ThreadPoolExecutor(64) as callers:
        statuses = collections.Counter(callers.map(lambda seed: ask(proxy, seed=seed, **limit), range(256)))
    assert (statuses, len(vendor.seen)) == ({200: 101, 402: 155}, 101)


def test_counts_survive_a_restart(serve, vendor):
    vendor.play(USED)
    proxy = serve({"spend": {"cost": 3, "per": "300d"}}, prices=PRICES)
    assert [ask(proxy), ask(proxy)] == [200, 200]
    proxy.process.terminate()
    proxy.process.wait()
    proxy.start()
    assert [ask(proxy), ask(proxy)] == [200, 402]
    assert eventually(lambda: proxy.logged("call"))[0]["cost"] == proxy.metric("cost_total", model="m") == 1


def test_each_replica_counts_alone_while_redis_is_down_and_tells_it_afterwards(serve, vendor, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path))
    first, second = (serve({"spend": {"calls": 3, "per": "300d"}}, store=redis.url) for _ in range(2))
    redis.kill()
    assert [ask(first) for _ in range(4)] == [200, 200, 200, 402]
    redis.start()
    eventually(lambda: "backstop:spend" in redis.cli("keys", "*"), pause=0.1)
    assert ask(second) == 402


@pytest.fixture
def run(tmp_path, cleanup):
    vendor = cleanup(Vendor())
    vendor.play(USED)
    (tmp_path / "policy.yaml").write_text(
        yaml.safe_dump({"routes": {"openai": {"upstream": vendor.url}}, "prices": PRICES})
    )

    def loop(calls, *flags, **variables):
        where = ["--config", tmp_path / "policy.yaml", "--data-dir", tmp_path]
        return command("run", *where, *flags, "--", sys.executable, "-c", LOOP, calls, **variables)

    return loop


def test_each_run_has_its_own_bound_and_says_what_it_cost(run):
    for _ in range(2):
        assert run(100, "--max-cost", "2.5").stderr.splitlines()[-2:] == [
            "  openai m: 3 attempts; 60 input tokens (0 cached), 2940 output tokens; cost 3.00",
            "backstop: calls got 402, since this run has spent 3.00 of 2.50 (--max-cost): the next run starts anew",
        ]


def test_a_job_has_one_bound_though_its_first_run_had_none(run):
    assert run(3, "--resume", "job").returncode == 0
    assert "openai m: 2 attempts" in run(100, "--resume", "job", "--max-calls", "5").stderr


@pytest.mark.parametrize(
    "flags, variables, words",
    [
        (["--max-calls", "5"], {"OPENAI_API_BASE": "http://127.0.0.1:9"}, "export OPENAI_BASE_URL"),
        (["--max-tokens", "-1"], {}, "give a whole number"),
        (["--max-cost", "$5"], {}, "no currency"),
    ],
)
def test_a_bound_that_could_not_hold_runs_nothing(run, flags, variables, words):
    result = run(1, *flags, **variables)
    assert result.returncode != 0 and words in result.stderr and "1 call" not in result.stderr
