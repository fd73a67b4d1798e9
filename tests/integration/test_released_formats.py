"""What each release stored, and the policies that it shipped, open whole in this one."""

import json
import shutil

import pytest

from tests.fixtures.stored_calls import CALLS, JOB, RULES, generate_in_a_job_of_one_call, run_job
from tests.harness.policies import keys_set_by, variables_for
from tests.harness.proxy import ROOT, command
from tests.harness.redis import Redis

FORMATS = {number: ROOT / f"tests/fixtures/format-{number}" for number in (1, 2, 3)}
RESTORE = """
for i, hex in ipairs(ARGV) do ARGV[i] = hex:gsub('..', function(h) return string.char(tonumber(h, 16)) end) end
return redis.call('HSET', KEYS[1], unpack(ARGV))"""


def way_to(vendor, number):
    """From format 3 on, a key belongs to its upstream's address. A replay never dials it."""
    return {"upstream": (FORMATS[number] / "upstream").read_text().strip() if number >= 3 else vendor.url}


def assert_each_call_is_found(proxy, vendor, number):
    for call in (each for each in CALLS if each.since <= number):
        answer = call.send(proxy.call)
        assert (answer.status, call.words in answer.body) == (call.status, True), call.key
        assert {name: answer.headers[name] for name in call.answer_headers} == call.answer_headers, call.key
    assert not vendor.seen


@pytest.fixture(params=["sqlite", "redis"])
def restore(request, tmp_path, cleanup):
    """Fills a store with a format's fixtures, and gives the policy's keys for it."""

    def on_sqlite(number):
        shutil.copy(FORMATS[number] / "keys.db", tmp_path)
        return {"data_dir": str(tmp_path)}

    def on_redis(number):
        redis = cleanup(Redis(tmp_path))
        for key, fields in json.loads((FORMATS[number] / "redis.json").read_text()).items():
            assert redis.cli("EVAL", RESTORE, 1, key, *fields) == str(len(fields) // 2)
        return {"data_dir": str(tmp_path), "store": redis.url}

    return on_sqlite if request.param == "sqlite" else on_redis


@pytest.mark.parametrize(
    ("number", "scope"), [(1, {}), (1, {"scope": "route"}), (1, {"namespace": "new"}), (2, {}), (3, {})], ids=str
)
def test_stored_keys_replay(serve, vendor, restore, number, scope):
    route = {**way_to(vendor, number), "rules": RULES, "idempotency": scope}
    assert_each_call_is_found(serve(route, **restore(number)), vendor, number)


def test_a_namespace_set_in_the_upgrade_repeats_no_side_effect(serve, vendor, restore):
    proxy = serve({"rules": RULES, "idempotency": {"namespace": "new"}}, **restore(2))
    assert (CALLS[0].send(proxy.call).status, vendor.seen) == (409, [])


@pytest.mark.parametrize("number", [2, 3])
def test_a_job_resumes(vendor, ca_file, restore, tmp_path, number):
    answers = run_job(tmp_path, {**way_to(vendor, number), "ca_file": ca_file}, **restore(number))
    assert (answers, vendor.seen) == ([f"job-{call}" for call in range(len(JOB))], [])


def test_what_a_job_has_spent_still_counts(vendor, ca_file, restore, tmp_path):
    run = generate_in_a_job_of_one_call(tmp_path, {"upstream": vendor.url, "ca_file": ca_file}, "second", **restore(3))
    assert ("HTTP Error 402" in run.stderr, vendor.seen) == (True, [])


@pytest.mark.parametrize("folder", FORMATS.values(), ids=lambda folder: folder.name)
def test_each_policy_keeps_its_meaning(folder):
    for name, meaning in json.loads((folder / "policies.json").read_text()).items():
        file = folder / "policies" / name
        assert command("check", file, **variables_for(file)).returncode == 0, name
        assert keys_set_by(file) == meaning, name
