"""`backstop run` as a batch's owner uses it: killed half way, and run again."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BINARY, clean_environment, command, eventually
from tests.harness.vendor import Vendor, after, reply

BATCH = """
import concurrent.futures, openai
client = openai.OpenAI(api_key="k")
def ask(number):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": str(number // 2)}]).id
for answer in concurrent.futures.ThreadPoolExecutor(4).map(ask, range(20)):
    print(answer, flush=True)
"""


@pytest.fixture
def upstream(cleanup):
    return cleanup(Vendor())


def test_a_batch_that_was_killed_pays_only_for_what_had_not_finished(upstream, tmp_path):
    numbers = iter(range(100))

    def answer(exchange):
        reply(200, {**OPENAI.plain, "id": str(next(numbers))})(exchange)

    arguments = ["run", "--resume", "nightly", "--data-dir", tmp_path, "--", sys.executable, "-c", BATCH]
    variables = {"OPENAI_BASE_URL": upstream.url + "/v1"}
    upstream.play(*[answer] * 8, after(threading.Event(), answer))
    with subprocess.Popen(
        [BINARY, *arguments], env=clean_environment(**variables), start_new_session=True, stdout=subprocess.DEVNULL
    ) as job:
        eventually(lambda: len(upstream.seen) == 12)
        os.killpg(job.pid, signal.SIGKILL)

    upstream.play(answer)
    rerun = command(*arguments, **variables)
    assert (sorted(map(int, rerun.stdout.split())), len(upstream.seen)) == (list(range(20)), 12)
    assert "backstop: 20 calls, 0 failures, 0 retries, 8 replays" in rerun.stderr


def test_resume_refuses_a_store_that_forgets(tmp_path):
    (tmp_path / "p.yaml").write_text(json.dumps({"store": "memory"}))
    result = command("run", "--resume", "a", "--config", tmp_path / "p.yaml", "--data-dir", tmp_path, "--", "true")
    assert (result.returncode, "outlives the run" in result.stderr) == (1, True)


def test_run_says_when_no_call_came_through(tmp_path):
    assert "no call came through" in command("run", "--data-dir", tmp_path, "--", "true").stderr


@pytest.mark.parametrize(
    ("base", "reached"), [("", "/v1/messages"), ("/v1", "/v1/messages"), ("/own", "/own/messages")]
)
def test_run_serves_a_client_that_leaves_out_v1(upstream, tmp_path, base, reached):
    client = "import os, urllib.request as web; web.urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/messages', b'{}')"
    command("run", "--data-dir", tmp_path, "--", sys.executable, "-c", client, ANTHROPIC_BASE_URL=upstream.url + base)
    assert [seen.path for seen in upstream.seen] == [reached]


def test_run_injects_faults_with_one_flag(upstream, tmp_path):
    client = "import openai; openai.OpenAI(api_key='k', max_retries=0).chat.completions.create(model='m', messages=[])"
    policy = {"defaults": {"faults": {"rate": 0, "kinds": ["error"]}, "retry": {"max_attempts": 1}}}
    (tmp_path / "p.yaml").write_text(json.dumps(policy))
    options = ["--config", tmp_path / "p.yaml", "--data-dir", tmp_path]
    result = command("run", *options, "--faults", 1, "--", sys.executable, "-c", client, OPENAI_BASE_URL=upstream.url)
    for words in ("injecting faults", "openai.InternalServerError", '"injected":"error"', "1 call, 1 failure"):
        assert words in result.stderr
    assert upstream.seen == []
    assert "from 0 to 1" in command("run", "--faults", 20, "--", "true").stderr


def test_run_counts_a_call_that_its_command_gave_up_on(upstream, tmp_path):
    client = "import openai; openai.OpenAI(api_key='k', max_retries=0, timeout=1).responses.create(model='m')"
    upstream.play(after(threading.Event(), reply()))
    (tmp_path / "p.yaml").write_text(json.dumps({"defaults": {"timeouts": {"rejoin": "10m"}}}))
    options = ["--config", tmp_path / "p.yaml", "--data-dir", tmp_path]
    result = command("run", *options, "--", sys.executable, "-c", client, OPENAI_BASE_URL=upstream.url)
    assert "1 call, 0 failures" in result.stderr and "the client gave up on 1" in result.stderr
    assert "outlasted" not in result.stderr
