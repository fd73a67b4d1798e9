"""Redis as services run it: with restricted users, client certificates, limits on size, and a bill for each command."""

import contextlib
import re
import select
import socket
import threading
import time

import pytest

from tests.harness.proxy import BATCHES, CHAT, ROOT, eventually, finish_call
from tests.harness.redis import Cluster, Redis
from tests.harness.vendor import reply, stream

KEY = {"Idempotency-Key": "k"}
LEAST_RULES = re.search(r"ACL SETUSER backstop on >PASSWORD (.*)", (ROOT / "docs/redis.md").read_text())[1].split()


def url_with_user(redis, rules):
    for node in getattr(redis, "nodes", [redis]):
        assert node.cli("acl", "setuser", "backstop", "reset", "on", ">pw", *rules) == "OK"
    return redis.url.replace("//", "//backstop:pw@")


def count(redis, name):
    return int(re.search(rf"total_{name}:(\d+)", redis.cli("info", "stats"))[1])


@pytest.mark.parametrize("start", [Redis, Cluster])
def test_the_manuals_least_permissions_do_everything(serve, vendor, tmp_path, cleanup, start):
    redis = cleanup(start(tmp_path))
    url = url_with_user(redis, LEAST_RULES + ["+asking", "+cluster|slots"] * (start is Cluster))
    one, other = (serve({"spend": {"calls": 9}}, store=url) for _ in range(2))
    vendor.play(stream(["x" * 100_000] * 5), reply(429, headers={"Retry-After": 50}))
    assert [len(proxy.call(BATCHES, headers=KEY).body) for proxy in (one, other)] == [500_000] * 2
    one.call(CHAT, headers={"Backstop-Timeout": "5s"})
    eventually(lambda: other.metric("active_cooldowns") == 1)
    assert '"warning"' not in one.log_file.read_text() + other.log_file.read_text()


def test_each_permission_that_is_lacking_is_named(serve, vendor, tmp_path, cleanup):
    vendor.play(reply(429, headers={"Retry-After": 50}))
    for lacking in [rule for rule in LEAST_RULES if rule.startswith("+")]:
        with (
            Redis(tmp_path) as redis,
            serve(store=url_with_user(redis, [rule for rule in LEAST_RULES if rule != lacking])) as proxy,
        ):
            proxy.call(CHAT, headers={"Backstop-Timeout": "5s"})
            named = re.compile(rf'"warning".*\b{lacking[1:]}\b', re.I)
            eventually(lambda proxy=proxy, named=named: named.search(proxy.log_file.read_text()))
            assert proxy.metric("store_up") == (lacking in ("+info", "+publish", "+subscribe"))


def test_an_idle_proxy_sends_nothing_even_if_it_may_not_subscribe(serve, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path))
    proxy = serve(store=url_with_user(redis, ["~*", "resetchannels", "+@all"]))
    eventually(lambda: proxy.logged("cannot share their cool-downs"))
    connections, commands = count(redis, "connections_received"), count(redis, "commands_processed")
    time.sleep(2.5)
    assert (count(redis, "commands_processed"), count(redis, "connections_received")) == (commands + 1, connections + 3)


@pytest.mark.parametrize("login", ["", "requirepass pw", "user default off\nuser backstop on >pw &* +@all"])
def test_a_sentinel_has_users_of_its_own(serve, tmp_path, cleanup, login):
    redis = cleanup(Redis(tmp_path))
    url_with_user(redis, LEAST_RULES)
    settings = f"{login}\nsentinel monitor main 127.0.0.1 {redis.port} 1\n"
    sentinel = cleanup(Redis(tmp_path, "--sentinel", settings=settings))
    proxy = serve(store=f"redis+sentinel://backstop:pw@127.0.0.1:{sentinel.port}/main")
    assert proxy.call(BATCHES, headers=KEY).status == 200


def test_a_client_certificate_is_given_or_asked_for_by_name(serve, authority, ca_file, tmp_path, cleanup):
    pem = str(tmp_path / "redis.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    redis = cleanup(Redis(tmp_path, tls=(pem, ca_file)))
    redis.cli("config", "set", "tls-auth-clients", "yes")
    without = serve(store=redis.url, store_ca_file=ca_file)
    assert "store_cert_file" in eventually(lambda: without.logged("no connection to Redis"))[0]["error"]
    proxy = serve(store=redis.url, store_ca_file=ca_file, store_cert_file=pem, store_key_file=pem)
    assert proxy.call(BATCHES, headers=KEY).status == 200


def test_an_answer_that_redis_will_not_take_settles_its_key(serve, vendor, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path, "--proto-max-bulk-len", "1mb"))
    vendor.play(reply(200, "x" * 2_000_000))
    one, other = serve(store=redis.url), serve(store=redis.url)
    assert one.call(BATCHES, headers=KEY).status == 200
    assert b"not_replayable" in other.call(BATCHES, headers=KEY).body and len(vendor.seen) == 1


class SlowLink:
    """A way to a port. While `flow` is clear, a connection that carries over a megabyte either way gets a trickle."""

    def __init__(self, port):
        self.server, self.flow, self.is_slowing = socket.create_server(("127.0.0.1", 0)), threading.Event(), False
        self.url = f"redis://127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port):
        while True:
            ends = self.server.accept()[0], socket.create_connection(("127.0.0.1", port))
            for way in ends, ends[::-1]:
                threading.Thread(target=self.carry, args=way, daemon=True).start()

    def carry(self, source, target):
        carried = 0
        with contextlib.suppress(OSError), source:
            while piece := source.recv(16384):
                target.sendall(piece)
                if (carried := carried + len(piece)) > 1 << 20 and not self.flow.is_set():
                    self.is_slowing = True
                    self.flow.wait(0.1)


@pytest.mark.parametrize("is_replay", [False, True])
def test_a_large_answer_on_its_way_holds_up_no_other_key(serve, vendor, tmp_path, cleanup, is_replay):
    redis = cleanup(Redis(tmp_path))
    link = SlowLink(redis.port)
    vendor.play(reply(200, "x" * 11_000_000), reply(200, "y" * 300_000), reply())
    if is_replay:
        serve(store=redis.url).call(BATCHES, headers=KEY)
    proxy = serve(store=link.url)
    large = proxy.begin(BATCHES, headers=KEY)
    eventually(lambda: link.is_slowing)
    for key in "medium", "small":
        answer = proxy.call(BATCHES, headers={"Idempotency-Key": key})
        assert (answer.status, answer.headers["backstop-warning"]) == (200, None)
    assert not select.select([large.sock], [], [], 0)[0]
    link.flow.set()
    assert len(finish_call(large).body) == 11_000_000
