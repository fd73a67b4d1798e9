"""Replicas on one real Redis."""

import signal
import threading

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, eventually, finish_call
from tests.harness.redis import DURABLE, Redis
from tests.harness.vendor import after, reply, stream

KEY = {"Idempotency-Key": "k"}


@pytest.fixture
def redis(tmp_path, cleanup):
    return cleanup(Redis(tmp_path, *DURABLE))


def test_another_replica_follows_a_stream_live_and_then_replays_it(serve, vendor, redis):
    rest = threading.Event()
    vendor.play(stream([OPENAI.text[0], rest, *OPENAI.ending]))
    one, other = serve(store=redis.url), serve(store=redis.url)
    responses = [proxy.begin(CHAT, headers=KEY).getresponse() for proxy in (one, other)]
    assert [response.read(len(OPENAI.text[0])).decode() for response in responses] == [OPENAI.text[0]] * 2
    rest.set()
    assert [response.read().decode() for response in responses] == ["".join(OPENAI.ending)] * 2
    assert other.call(CHAT, headers=KEY).headers["idempotent-replayed"] == "true"
    assert len(vendor.seen) == 1


def test_a_paused_owner_cannot_overwrite_a_newer_result(serve, vendor, redis):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "stale")), reply(200, "newer"))
    paused, other = serve(store=redis.url), serve(store=redis.url)
    first = paused.begin(CHAT, headers=KEY)
    eventually(lambda: vendor.seen)
    paused.process.send_signal(signal.SIGSTOP)
    try:
        assert other.call(CHAT, headers=KEY).body == b"newer"
    finally:
        paused.process.send_signal(signal.SIGCONT)
    gate.set()
    finish_call(first)
    assert other.call(CHAT, headers=KEY).body == b"newer"


def test_a_cooldown_reaches_the_other_replicas(serve, vendor, redis):
    vendor.play(reply(429, headers={"Retry-After": 50}))
    one, other = serve(store=redis.url), serve(store=redis.url)
    for proxy in (one, other):
        proxy.call("/openai/warm-up", headers={**KEY, "Backstop-Timeout": "2s"})
    one.call(CHAT, '{"model":"m"}', {"Backstop-Timeout": "5s"})
    eventually(lambda: other.metric("active_cooldowns") == 2)
    assert other.call(CHAT, '{"model":"m"}', {"Backstop-Timeout": "5s"}).headers["backstop-gave-up"] == "cooling_down"


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_redis_stops_only_keyed_side_effects(serve, vendor, redis, fault):
    proxy = serve(store=redis.url)
    proxy.call(BATCHES, headers=KEY)
    redis.process.send_signal(fault)
    assert proxy.call(BATCHES).status == 200
    assert proxy.call(BATCHES, headers={"Idempotency-Key": "new"}).status == 503
    assert "store" in proxy.call(CHAT, headers={"Idempotency-Key": "chat"}).headers["backstop-warning"]
    redis.kill()
    redis.start()
    eventually(lambda: proxy.call(BATCHES, headers=KEY).headers["idempotent-replayed"] == "true")


def test_rediss_with_a_user_a_password_and_a_database(serve, authority, ca_file, tmp_path, cleanup):
    pem = tmp_path / "redis.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    users = ["--user", "default", "off", "--user", "ann", "on", ">p@ss", "~backstop:*", "&backstop:*", "+@all"]
    redis = cleanup(Redis(tmp_path, *users, tls=(pem, ca_file)))

    def call_through(credentials, database):
        proxy = serve(store=f"rediss://{credentials}@127.0.0.1:{redis.port}/{database}", store_ca_file=ca_file)
        answer = proxy.call(BATCHES, headers=KEY)
        return answer.status, answer.headers["idempotent-replayed"]

    assert call_through("ann:p%40ss", 3) == (200, None)
    assert call_through("ann:p%40ss", 3) == (200, "true")
    assert call_through("ann:p%40ss", 4) == (200, None)
    assert call_through("ann:wrong", 3) == (503, None)


def test_store_up_follows_what_claims_would_meet_with_no_call_made(serve, redis):
    proxy = serve(store=redis.url)
    for setting, broken, mended in [("maxmemory", 1, 0), ("min-replicas-to-write", 1, 0)]:
        redis.cli("config", "set", setting, broken)
        eventually(lambda: proxy.metric("store_up") == 0)
        redis.cli("config", "set", setting, mended)
        eventually(lambda: proxy.metric("store_up") == 1)
    assert redis.cli("dbsize") == "0"


def test_a_redis_that_can_evict_is_warned_of(serve, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path, "--maxmemory", "9mb", "--maxmemory-policy", "volatile-lru"))
    proxy = serve(store=redis.url)
    assert eventually(lambda: proxy.logged("can evict"))[0]["level"] == "warning"


def test_a_redis_that_will_not_say_is_warned_of_and_used(serve, redis):
    redis.cli("acl", "setuser", "default", "-info")
    proxy = serve(store=redis.url)
    assert proxy.call(BATCHES, headers=KEY).status == 200 and eventually(lambda: proxy.logged("does not say"))


def test_after_an_eviction_no_side_effect_is_sent_unless_that_is_allowed(serve, vendor, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path, "--maxmemory", "9mb", "--maxmemory-policy", "allkeys-lru"))
    proxy = serve(store=redis.url)
    proxy.call(BATCHES, headers=KEY)
    for limit in "1", "9mb":
        redis.cli("config", "set", "maxmemory", limit)
    assert redis.cli("dbsize") == "0"

    assert (proxy.call(BATCHES, headers=KEY).status, len(vendor.seen), proxy.metric("store_up")) == (503, 1, 0)
    generations = [proxy.call(CHAT, headers={"Idempotency-Key": "chat"}) for _ in range(2)]
    assert generations[1].headers["idempotent-replayed"] == "true"
    proxy.policy["store_may_evict"] = True
    proxy.reload()
    assert proxy.call(BATCHES, headers=KEY).status == 200


def test_the_script_is_sent_once_and_again_when_redis_forgets_it(serve, redis):
    proxy = serve(store=redis.url)
    proxy.call(BATCHES, headers=KEY)
    redis.cli("config", "resetstat")
    assert proxy.call(BATCHES, headers={"Idempotency-Key": "2"}).status == 200
    assert "cmdstat_eval:" not in redis.cli("info", "commandstats")
    redis.cli("script", "flush")
    assert proxy.call(BATCHES, headers={"Idempotency-Key": "3"}).status == 200


def test_calls_refused_while_redis_was_down_leave_it_nothing_to_do(serve, redis):
    proxy = serve(store=redis.url)
    redis.kill()
    assert {proxy.call(BATCHES, headers={"Idempotency-Key": n}).status for n in range(10)} == {503}
    redis.command += ["--slowlog-log-slower-than", 0]
    redis.start()
    eventually(lambda: proxy.metric("store_up") and redis.cli("slowlog", "get", 100).count("\nprobe\n") >= 2, pause=0.2)
    assert "\nrelease\n" not in redis.cli("slowlog", "get", 100)


def test_an_answer_is_stored_though_redis_lost_its_claim(serve, vendor, redis):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "x" * 3_000_000)))
    proxy = serve(store=redis.url)
    first = proxy.begin(BATCHES, headers=KEY)
    eventually(lambda: vendor.seen)
    redis.cli("flushall")
    gate.set()
    assert finish_call(first).body == proxy.call(BATCHES, headers=KEY).body
    assert len(vendor.seen) == 1
