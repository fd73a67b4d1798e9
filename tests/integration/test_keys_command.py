"""An operator finds a key whose outcome is unknown, and frees it."""

import pytest

from tests.harness.proxy import BATCHES, command, eventually
from tests.harness.redis import Cluster, Redis
from tests.harness.vendor import hang, reply

KEY = {"Idempotency-Key": "k"}


@pytest.mark.parametrize("kind", [None, Redis, Cluster], ids=["sqlite", "redis", "cluster"])
def test_only_a_key_that_is_not_running_is_freed(serve, vendor, tmp_path, cleanup, kind):
    vendor.play(reply(), hang, reply(200, "again"))
    proxy = serve(store=cleanup(kind(tmp_path)).url if kind else "sqlite")

    def keys(*words):
        return command("keys", *words, "--config", proxy.file)

    proxy.call(BATCHES, headers={"Idempotency-Key": "other"})
    client = proxy.begin(BATCHES, headers=KEY)
    eventually(lambda: len(vendor.seen) == 2)
    key_id, state, expiry = keys("list", "--state", "running").stdout.split()
    assert (state, expiry, "still running" in keys("release", key_id).stderr) == ("running", "-", True)
    proxy.kill()
    client.close()
    proxy.start()

    assert f"keys release {key_id}" in proxy.call(BATCHES, headers=KEY).body.decode()
    assert eventually(lambda: proxy.logged("outcome is unknown"))[0]["key_id"] == key_id
    eventually(lambda: proxy.metric("own_errors_total", code="outcome_unknown") == 1)
    assert sorted(line.split()[1] for line in keys("list").stdout.splitlines()) == ["answered", "outcome_unknown"]
    assert [keys("release", key_id).returncode for _ in "12"] == [0, 1]
    assert proxy.call(BATCHES, headers=KEY).body == b"again"


def test_what_cannot_work_says_why(tmp_path):
    assert "there is no store" in command("keys", "list", "--data-dir", tmp_path).stderr
    assert "not a key's id" in command("keys", "release", "*", "--data-dir", tmp_path).stderr
    assert not list(tmp_path.iterdir())
