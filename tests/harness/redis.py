"""Real Redis servers on free loopback ports: one, a primary under Sentinel, or a cluster."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from tests.harness.proxy import accepts, eventually, free_port

# Under `everysec`, Redis puts off a write while its disk is busy, and so a kill loses what it has acknowledged.
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class Redis:
    def __init__(self, folder, *options, tls=(), settings=""):
        """`tls` holds a certificate with its key, and the root that signed it."""
        self.port = free_port()
        self.url = f"redis{'s' if tls else ''}://127.0.0.1:{self.port}"
        own = Path(tempfile.mkdtemp(dir=folder))
        (own / "conf").write_text(settings)
        ports, self.cli_options = ["--port", self.port], []
        if tls:
            ports = ["--port", "0", "--tls-port", self.port, "--tls-auth-clients", "no", "--tls-ca-cert-file", tls[1]]
            ports += ["--tls-cert-file", tls[0], "--tls-key-file", tls[0], "--tls-cluster", "yes"]
            ports += ["--tls-replication", "yes"]
            self.cli_options = ["--tls", "--cacert", tls[1]]
        storage = [] if "--sentinel" in options else ["--save", "", "--repl-diskless-sync-delay", 0]
        self.command = ["redis-server", own / "conf", *options, "--bind", "127.0.0.1", "--dir", own, *storage, *ports]
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self.command)), stdout=subprocess.DEVNULL)
        eventually(lambda: accepts(self.port))

    def cli(self, *words):
        arguments = map(str, ["redis-cli", *self.cli_options, "-p", self.port, *words])
        return subprocess.check_output(list(arguments), errors="replace").strip()

    def is_primary(self):
        return self.cli("role").startswith("master")

    def is_in_step(self):
        return "master_link_status:up" in self.cli("info", "replication")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class SentinelSet(contextlib.ExitStack):
    """A primary, a replica and three sentinels."""

    def __init__(self, folder, *options):
        super().__init__()
        first = self.enter_context(Redis(folder, *options))
        self.nodes = [first, self.enter_context(Redis(folder, *options, "--replicaof", "127.0.0.1", first.port))]
        eventually(self.nodes[1].is_in_step)
        lines = [f"monitor main 127.0.0.1 {first.port} 2", "down-after-milliseconds main 1000"]
        settings = "".join(f"sentinel {line}\n" for line in [*lines, "failover-timeout main 2000"])
        self.sentinels = [self.enter_context(Redis(folder, "--sentinel", settings=settings)) for _ in range(3)]
        for each in self.sentinels:
            eventually(lambda each=each: "slaves=1,sentinels=3" in each.cli("info", "sentinel"), pause=0.1)
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{each.port}' for each in self.sentinels)}/main"


class Cluster(contextlib.ExitStack):
    """Three primaries, which come first in `nodes`, each with some replicas."""

    def __init__(self, folder, *options, replicas=0, tls=()):
        super().__init__()
        options = [*options, "--cluster-enabled", "yes", "--cluster-node-timeout", 1500]
        self.nodes = [
            self.enter_context(Redis(folder, *options, "--cluster-port", free_port(), tls=tls))
            for _ in range(3 + 3 * replicas)
        ]
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        self.nodes[0].cli("--cluster", "create", *addresses, "--cluster-replicas", replicas, "--cluster-yes")
        for node in self.nodes:
            eventually(lambda node=node: "cluster_state:ok" in node.cli("cluster", "info"), pause=0.1)
        eventually(lambda: all(node.is_in_step() for node in self.nodes[3:]), pause=0.1)
        self.url = self.nodes[0].url

    @staticmethod
    def begin_move(slot, source, target):
        """Moves a slot's keys, and leaves the slot itself half way."""
        target.cli("cluster", "setslot", slot, "importing", source.cli("cluster", "myid"))
        source.cli("cluster", "setslot", slot, "migrating", target.cli("cluster", "myid"))
        for key in source.cli("cluster", "getkeysinslot", slot, 1000).split():
            source.cli("migrate", "127.0.0.1", target.port, key, 0, 5000, "replace")

    @staticmethod
    def end_move(slot, source, target):
        for node in (target, source):
            node.cli("cluster", "setslot", slot, "node", target.cli("cluster", "myid"))
