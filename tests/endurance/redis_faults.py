"""What can befall each kind of Redis. A fault ends when Redis is whole again, so that no two overlap."""

import functools
import signal
import time

from tests.harness.proxy import eventually
from tests.harness.redis import Cluster, Redis, SentinelSet


def kill(victim, seconds):
    victim.kill()
    time.sleep(seconds)
    victim.start()


def pause(victim, seconds):
    victim.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    victim.process.send_signal(signal.SIGCONT)


def befalling_a_primary(fault):
    def run(redis, dice):
        fault(dice.choice([node for node in redis.nodes if node.is_primary()]), 5)
        eventually(lambda: sum(node.is_in_step() for node in redis.nodes) == len(redis.nodes) // 2, 90, pause=0.5)

    return run


def reshard(cluster, dice):
    source, target = (
        node.cli("cluster", "myid") for node in dice.sample([n for n in cluster.nodes if n.is_primary()], 2)
    )
    options = ["--cluster-from", source, "--cluster-to", target, "--cluster-slots", 300, "--cluster-yes"]
    cluster.nodes[0].cli("--cluster", "reshard", f"127.0.0.1:{cluster.nodes[0].port}", *options)


RESTART = {"Redis killed": lambda redis, dice: kill(redis, dice.random())}
FAILOVERS = {"primary killed": befalling_a_primary(kill), "primary paused": befalling_a_primary(pause)}
SETUPS = {
    "server": (Redis, RESTART),
    "upgrade": (Redis, RESTART),
    "sentinel": (SentinelSet, FAILOVERS),
    "cluster": (functools.partial(Cluster, replicas=1), {**FAILOVERS, "resharded": reshard}),
}
