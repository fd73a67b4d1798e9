"""Keys outlive a process, and are shared by processes on one data directory."""

import re
import resource
import sqlite3
import subprocess
import threading

import pytest

from tests.harness.proxy import BATCHES, CHAT, command, eventually, finish_call
from tests.harness.vendor import Vendor, after, hang, reply

KEY = {"Idempotency-Key": "k", "Authorization": "Bearer secret-credential"}


def test_an_answer_that_a_client_saw_survives_kill_9(serve, vendor):
    vendor.play(reply(201, "made"), reply(500))
    proxy = serve()
    proxy.call(BATCHES, "secret-prompt", KEY)
    proxy.kill()
    for file in (proxy.file.parent / "data").iterdir():
        assert b"secret-" not in file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0
    proxy.start()
    answer = proxy.call(BATCHES, "secret-prompt", KEY)
    assert (answer.status, answer.body, answer.headers["idempotent-replayed"]) == (201, b"made", "true")


@pytest.mark.parametrize(("path", "status", "requests"), [(BATCHES, 409, 1), (CHAT, 200, 2)])
def test_after_a_crash_mid_call_only_a_repeatable_call_is_resent(serve, vendor, path, status, requests):
    vendor.play(hang, reply())
    proxy = serve()
    client = proxy.begin(path, headers=KEY)
    eventually(lambda: vendor.seen)
    proxy.kill()
    client.close()
    proxy.start()
    assert (proxy.call(path, headers=KEY).status, len(vendor.seen)) == (status, requests)


def test_a_second_process_waits_for_the_first_ones_call(serve, vendor, tmp_path):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "once")))
    first = serve(data_dir=str(tmp_path / "shared")).begin(BATCHES, headers=KEY)
    eventually(lambda: vendor.seen)
    newcomer = serve(data_dir=str(tmp_path / "shared"))
    second = newcomer.begin(BATCHES, headers=KEY)
    eventually(lambda: newcomer.metric("calls_in_progress") == 1)
    gate.set()
    assert (finish_call(first).body, finish_call(second).body, len(vendor.seen)) == (b"once", b"once", 1)


@pytest.mark.parametrize("fault", ["not a database", "newer release"])
def test_a_store_that_cannot_be_read_is_reported_and_left_alone(tmp_path, fault):
    file = tmp_path / "keys.db"
    if fault == "newer release":
        sqlite3.connect(file).execute("PRAGMA user_version = 4").connection.close()
    else:
        file.write_bytes(b"garbage" * 1000)
    before = file.read_bytes()
    result = command("serve", "--listen", "127.0.0.1:0", "--admin", "off", "--data-dir", tmp_path)
    assert (result.returncode, fault in result.stderr, file.read_bytes()) == (1, True, before)


def test_a_full_store_evicts_nothing_and_takes_keys_again_once_they_expire(serve, vendor):
    vendor.play(reply(200, "x" * 20_000))
    proxy = serve(
        {"rules": [{"match": {"path": "/brief"}, "idempotency": {"ttl": "3s"}}]}, limits={"store_size": "200KiB"}
    )
    proxy.call(BATCHES, headers=KEY)
    statuses = [proxy.call("/openai/brief", headers={"Idempotency-Key": n}).status for n in range(15)]
    assert (statuses[0], 503 in statuses) == (200, True)
    assert proxy.call(BATCHES, headers=KEY).headers["idempotent-replayed"] == "true"
    eventually(lambda: proxy.call(BATCHES, headers={"Idempotency-Key": "later"}).status == 200)


def test_a_full_disk_at_the_start_stops_only_keyed_side_effects_and_only_until_there_is_room(serve):
    proxy = serve(wrapper=["prlimit", "--fsize=4000:unlimited"], log={"access": False})
    assert (proxy.call(BATCHES).status, proxy.call(BATCHES, headers=KEY).status) == (200, 503)
    assert proxy.metric("store_up") == 0
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert (proxy.call(BATCHES, headers=KEY).status, proxy.metric("store_up")) == (200, 1)


def test_only_a_side_effects_claim_is_synced_before_it_is_sent(serve, cleanup, tmp_path):
    upstream, trace = cleanup(Vendor()), tmp_path / "trace"
    proxy = serve({"upstream": upstream.url})
    options = ["-f", "-y", "-o", trace, "-e", "trace=fdatasync,sendto,sendmsg", "-p", str(proxy.process.pid)]
    with subprocess.Popen(["strace", *options], stderr=subprocess.PIPE) as tracer:
        assert b"attached" in tracer.stderr.readline()
        for path in CHAT, BATCHES:
            proxy.call(path, headers={"Idempotency-Key": path})
        tracer.terminate()
    assert re.findall(r"POST /v1/\w+|keys.db-wal", trace.read_text()) == [
        "POST /v1/chat",
        "keys.db-wal",
        "POST /v1/batches",
    ]
