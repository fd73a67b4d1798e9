"""Answers that memory should not hold, and readers that do not keep up."""

import hashlib
import threading

import pytest

from tests.harness.proxy import BATCHES, CHAT, eventually, finish_call
from tests.harness.redis import Redis
from tests.harness.vendor import after, reply, stream

KEY = {"Idempotency-Key": "k"}
MB = 1 << 20
LARGE = hashlib.shake_128().digest(17 * MB)
AUDIO = {"Content-Type": "audio/mpeg"}


@pytest.mark.parametrize("store", ["sqlite", "memory", "redis"])
def test_an_answer_larger_than_all_memory_is_stored_and_replayed(serve, vendor, tmp_path, cleanup, store):
    vendor.play(reply(200, LARGE))
    proxy = serve(store=cleanup(Redis(tmp_path)).url if store == "redis" else store, limits={"memory": "16MiB"})
    assert [proxy.call(BATCHES, headers=KEY).body == LARGE for _ in "12"] == [True, True]
    assert len(vendor.seen) == 1


def test_no_script_copies_a_large_answer_out_of_redis(serve, vendor, tmp_path, cleanup):
    vendor.play(reply(200, b"x" * MB))
    redis = cleanup(Redis(tmp_path, "--slowlog-log-slower-than", 0))
    proxy = serve(store=redis.url)
    assert [proxy.call(BATCHES, headers=KEY).body == b"x" * MB for _ in "12"] == [True, True]
    commands = redis.cli("slowlog", "get", 128)
    assert ("\nowner\nanswer\ncontext\n" in commands, "\nread_large\n" in commands) == (True, False)


def test_a_stuck_duplicate_stalls_nobody_and_can_catch_up(serve, vendor):
    joined = threading.Event()
    vendor.play(stream([joined, *(LARGE[at : at + MB] for at in range(0, len(LARGE), MB))], AUDIO))
    proxy = serve(limits={"stored_response": "1MiB"})
    stuck, eager = proxy.begin(BATCHES, headers=KEY), proxy.begin(BATCHES, headers=KEY)
    eventually(lambda: proxy.metric("calls_in_progress") == 2)
    joined.set()
    assert [finish_call(client).body == LARGE for client in (eager, stuck)] == [True, True]


def test_slow_readers_are_counted_and_leave_room_for_others(serve, vendor):
    vendor.play(reply(200, LARGE[: 11 * MB]))
    proxy = serve(limits={"memory": "64MiB"})
    readers = [proxy.begin(BATCHES).getresponse() for _ in range(8)]
    assert 11 * MB < proxy.metric("memory_bytes") < 40 * MB
    assert all(reader.read() == LARGE[: 11 * MB] for reader in readers)
    eventually(lambda: proxy.metric("memory_bytes") < MB)


def test_calls_past_the_memory_limit_get_a_503_that_invites_a_retry(serve, vendor):
    answered = threading.Event()
    vendor.play(after(answered, reply()))
    proxy = serve(limits={"memory": "16MiB"})
    calls = [proxy.begin(CHAT, headers={"X-Padding": "x" * 50_000}) for _ in range(120)]
    eventually(lambda: proxy.metric("own_errors_total", code="out_of_memory"))
    answered.set()
    answers = [finish_call(call) for call in calls]
    assert {(each.status, each.headers["retry-after"], each.headers["x-should-retry"]) for each in answers} == {
        (200, None, None),
        (503, "1", None),
    }
    assert proxy.call(CHAT).status == 200
