"""What each release stored, and the policies that it shipped, open whole in this one."""

import json
import shutil

import pytest

from tests.fixtures.stored_calls import CALLS, RULES
from tests.harness.policies import keys_set_by, variables_for
from tests.harness.proxy import ROOT, command
from tests.harness.redis import Redis

FORMAT_1 = ROOT / "tests/fixtures/format-1"
RESTORE = """
for i, hex in ipairs(ARGV) do ARGV[i] = hex:gsub('..', function(h) return string.char(tonumber(h, 16)) end) end
return redis.call('HSET', KEYS[1], unpack(ARGV))"""


def assert_each_call_is_found(proxy, vendor):
    for call in CALLS:
        answer = call.send(proxy.call)
        assert (answer.status, call.words in answer.body) == (call.status, True), call.key
        assert {name: answer.headers[name] for name in call.answer_headers} == call.answer_headers, call.key
    assert not vendor.seen


@pytest.mark.parametrize("scope", [{}, {"scope": "route"}, {"namespace": "new"}], ids=str)
def test_a_sqlite_store(serve, vendor, tmp_path, scope):
    shutil.copy(FORMAT_1 / "keys.db", tmp_path)
    assert_each_call_is_found(serve({"rules": RULES, "idempotency": scope}, data_dir=str(tmp_path)), vendor)


def test_redis_records(serve, vendor, tmp_path, cleanup):
    redis = cleanup(Redis(tmp_path))
    for key, fields in json.loads((FORMAT_1 / "redis.json").read_text()).items():
        assert redis.cli("EVAL", RESTORE, 1, key, *fields) == str(len(fields) // 2)
    assert_each_call_is_found(serve({"rules": RULES}, store=redis.url), vendor)


@pytest.mark.parametrize(
    ("name", "meaning"),
    json.loads((FORMAT_1 / "policies.json").read_text()).items(),
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_policy_keeps_its_meaning(name, meaning):
    file = FORMAT_1 / "policies" / name
    assert command("check", file, **variables_for(file)).returncode == 0
    assert keys_set_by(file) == meaning
