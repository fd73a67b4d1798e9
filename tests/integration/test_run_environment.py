"""What `run` sets for its command, and what it leaves alone. No command here makes a call."""

import json
import subprocess
import sys

import pytest

from tests.harness.proxy import BINARY, clean_environment

SHOW = "import json, os; print(json.dumps(dict(os.environ)))"


@pytest.fixture
def run(tmp_path):
    def start(dotenv="", **variables):
        (tmp_path / ".env").write_bytes(dotenv.encode())
        arguments = [BINARY, "run", "--data-dir", tmp_path, "--", sys.executable, "-c", SHOW]
        result = subprocess.run(
            arguments, env=clean_environment(**variables), cwd=tmp_path, capture_output=True, text=True
        )
        return json.loads(result.stdout), result.stderr

    return start


@pytest.mark.parametrize(
    ("dotenv", "variables"),
    [
        ("OPENAI_BASE_URL=http://127.0.0.1:9/v1\n", {}),
        ('\ufeffexport OPENAI_API_BASE = "http://127.0.0.1:9/v1" # ours\r\n', {}),
        ("export\t'OPENAI_BASE_URL'=http://127.0.0.1:9/v1", {}),
        ("A=b\nOPENAI_BASE_URL=${GATEWAY}/v1", {}),
        ("", {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:9"}),
    ],
)
def test_a_vendor_is_left_alone_where_another_server_is_named_for_it(run, dotenv, variables):
    seen, log = run(dotenv, **variables)
    assert not {"OPENAI_BASE_URL", "OPENAI_API_BASE"} & seen.keys()
    assert "export OPENAI_BASE_URL" in log
    assert seen["ANTHROPIC_BASE_URL"] == seen["BACKSTOP_URL"] + "/anthropic"


@pytest.mark.parametrize(
    ("dotenv", "variables"),
    [
        ("# OPENAI_BASE_URL=http://127.0.0.1:9/v1\nOPENAI_API_BASE=\n", {}),
        ("OPENAI_BASE_URL='https://api.openai.com/v1'\r\n", {}),
        ("OPENAI_BASE_URL=http://127.0.0.1:9/v1\n", {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}),
    ],
)
def test_it_is_led_through_where_its_key_goes_nowhere_new(run, dotenv, variables):
    seen, _ = run(dotenv, **variables)
    assert seen["OPENAI_BASE_URL"] == seen["BACKSTOP_URL"] + "/openai/v1"


def test_claude_code_keeps_its_features_only_on_the_way_to_anthropic(run):
    assert run()[0]["ENABLE_TOOL_SEARCH"] == "true"
    assert run(ENABLE_TOOL_SEARCH="false")[0]["ENABLE_TOOL_SEARCH"] == "false"
    assert "ENABLE_TOOL_SEARCH" not in run(ANTHROPIC_BASE_URL="http://127.0.0.1:9")[0]
