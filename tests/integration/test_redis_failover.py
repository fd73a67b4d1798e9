"""Keys hold while Redis changes its primary, or moves them between nodes."""

import contextlib
import socket
import threading

from tests.harness.proxy import BATCHES, CHAT, eventually
from tests.harness.redis import Cluster, Redis, SentinelSet
from tests.harness.vendor import reply


def keyed(proxy, key):
    return proxy.call(BATCHES, headers={"Idempotency-Key": key}).status


class Forwarder:
    """A managed Redis's endpoint. New connections go to `port`, and old ones stay where they are."""

    def __init__(self, port):
        self.port, self.listener = port, socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                ends = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))]
                for source, sink in (ends, ends[::-1]):
                    threading.Thread(target=self.copy, args=(source, sink), daemon=True).start()

    @staticmethod
    def copy(source, sink):
        with sink, contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                sink.sendall(piece)


def test_a_demoted_primary_is_left_for_whatever_its_address_now_leads_to(serve, tmp_path, cleanup):
    old, new = cleanup(Redis(tmp_path)), cleanup(Redis(tmp_path))
    endpoint = Forwarder(old.port)
    proxy = serve(store=f"redis://127.0.0.1:{cleanup(endpoint.listener).getsockname()[1]}")
    assert keyed(proxy, "before") == 200
    endpoint.port = new.port
    old.cli("replicaof", "127.0.0.1", new.port)
    assert (keyed(proxy, "after"), new.cli("dbsize")) == (200, "1")
    eventually(lambda: new.cli("pubsub", "channels") == "backstop:cooldowns:0")


def test_sentinel_leads_to_the_new_primary_though_the_first_sentinel_is_dead(serve, vendor, tmp_path, cleanup):
    redis = cleanup(SentinelSet(tmp_path))
    redis.sentinels[0].kill()
    proxy = serve(store=redis.url + "/2")
    assert keyed(proxy, "before") == 200
    eventually(lambda: "answer" in redis.nodes[1].cli("-n", 2, "eval", FIELDS, 0))
    redis.nodes[0].kill()
    eventually(lambda: keyed(proxy, "after") == 200, 60, pause=0.1)
    assert (keyed(proxy, "before"), len(vendor.seen)) == (200, 2)


FIELDS = "return redis.call('HKEYS', redis.call('RANDOMKEY') or '')"


def test_a_cluster_over_tls_shares_keys_and_cooldowns(serve, vendor, authority, ca_file, tmp_path, cleanup):
    pem = tmp_path / "redis.pem"
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    cluster = cleanup(Cluster(tmp_path, tls=(pem, ca_file)))
    one, other = (serve(store=f"rediss://localhost:{node.port}", store_ca_file=ca_file) for node in cluster.nodes[:2])
    assert {keyed(proxy, n) for n in range(30) for proxy in (one, other)} == {200}
    assert (len(vendor.seen), "0" in [node.cli("dbsize") for node in cluster.nodes]) == (30, False)
    vendor.play(reply(429, headers={"Retry-After": 50}))
    one.call(CHAT, '{"model":"m"}', {"Backstop-Timeout": "5s"})
    eventually(lambda: other.metric("active_cooldowns") == 1)


def test_a_key_holds_while_its_slot_is_moved_and_afterwards(serve, vendor, tmp_path, cleanup):
    cluster = cleanup(Cluster(tmp_path))
    proxy = serve(store=cluster.url)
    assert keyed(proxy, "k") == 200
    target, _, source = sorted(cluster.nodes, key=lambda node: node.cli("dbsize"))
    name = source.cli("randomkey")
    slot = source.cli("cluster", "keyslot", name)
    cluster.begin_move(slot, source, target)
    assert (keyed(proxy, "k"), len(vendor.seen)) == (200, 1)
    target.cli("-c", "flushall")
    assert (keyed(proxy, "k"), keyed(proxy, "k"), len(vendor.seen)) == (200, 200, 2)
    cluster.end_move(slot, source, target)
    assert (keyed(proxy, "k"), len(vendor.seen)) == (200, 2)


def test_a_cluster_is_followed_when_the_node_in_the_url_dies(serve, vendor, tmp_path, cleanup):
    cluster = cleanup(Cluster(tmp_path, replicas=1))
    proxy = serve(store=cluster.url)
    assert {keyed(proxy, n) for n in range(20)} == {200}
    eventually(lambda: sum(int(node.cli("dbsize")) for node in cluster.nodes[3:]) == 20)
    cluster.nodes[0].kill()
    eventually(lambda: {keyed(proxy, n) for n in range(40)} == {200}, 60, pause=0.2)
    assert len(vendor.seen) == 40
