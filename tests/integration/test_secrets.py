"""Secrets rotate whatever else is going on."""

import threading

import pytest

from tests.harness.proxy import BATCHES, CHAT, command, eventually, finish_call
from tests.harness.redis import Redis
from tests.harness.vendor import after, reply


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("old\n")
    return tmp_path / "token"


@pytest.fixture
def proxy(serve, token):
    return serve({"request_headers": {"Authorization": f"Bearer ${{file:{token}}}"}})


def sent(proxy, vendor):
    proxy.call(CHAT)
    return vendor.seen[-1].headers["authorization"]


@pytest.mark.parametrize("spoil", [lambda file: file.write_text("\n"), lambda file: file.unlink()])
def test_an_emptied_or_removed_file_keeps_the_old_secret_but_cannot_start(proxy, vendor, token, spoil):
    spoil(token)
    eventually(lambda: proxy.logged("keeping the old secret"))
    assert sent(proxy, vendor) == "Bearer old"
    assert str(token) in command("check", proxy.file).stderr
    token.write_text("new")
    eventually(lambda: sent(proxy, vendor) == "Bearer new")


@pytest.mark.parametrize("typo", ["defaults: {timeouts: {total: 30}}", "routes: [", ""])
def test_a_secret_rotates_behind_a_bad_edit(proxy, vendor, token, typo):
    proxy.file.write_text(typo)
    eventually(lambda: proxy.logged("not reloaded"))
    token.write_text("new")
    eventually(lambda: sent(proxy, vendor) == "Bearer new")
    assert proxy.metric("policy_current") == 0


def test_a_retry_sends_the_secret_of_its_own_time(proxy, vendor, token):
    rotated = threading.Event()
    vendor.play(after(rotated, reply(429)), reply())
    client = proxy.begin(CHAT)
    eventually(lambda: vendor.seen)
    token.write_text("new")
    eventually(lambda: proxy.logged("reloaded"))
    rotated.set()
    finish_call(client)
    assert [seen.headers["authorization"] for seen in vendor.seen] == ["Bearer old", "Bearer new"]


def test_the_stores_password_rotates(serve, token, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path, "--user", "ann", "on", ">old", "~*", "&*", "+@all"))
    proxy = serve(store=f"redis://ann:${{file:{token}}}@127.0.0.1:{redis.port}")
    assert proxy.call(BATCHES, headers={"Idempotency-Key": "1"}).status == 200
    redis.cli("acl", "setuser", "ann", "resetpass", ">new")
    redis.cli("client", "kill", "user", "ann")
    token.write_text("new")
    eventually(lambda: proxy.call(BATCHES, headers={"Idempotency-Key": "2"}).status == 200)
    assert not proxy.logged("needs a restart")
