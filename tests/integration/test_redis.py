"""Replicas on one real Redis."""

import signal
import threading

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, eventually, finish_call
from tests.harness.redis import Redis
from tests.harness.vendor import after, reply, stream

KEY = {"Idempotency-Key": "k"}


@pytest.fixture
def redis(tmp_path, cleanup):
    return cleanup(Redis(tmp_path, "--appendonly", "yes"))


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
    redis = cleanup(Redis(tmp_path, "--tls-cert-file", pem, "--tls-key-file", pem, *users, tls=True))

    def call_through(credentials, database):
        proxy = serve(store=f"rediss://{credentials}@127.0.0.1:{redis.port}/{database}", store_ca_file=ca_file)
        answer = proxy.call(BATCHES, headers=KEY)
        return answer.status, answer.headers["idempotent-replayed"]

    assert call_through("ann:p%40ss", 3) == (200, None)
    assert call_through("ann:p%40ss", 3) == (200, "true")
    assert call_through("ann:p%40ss", 4) == (200, None)
    assert call_through("ann:wrong", 3) == (503, None)
