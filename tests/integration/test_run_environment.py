"""What `run` sets for its command, and what it leaves alone. No command here makes a call."""

import json
import subprocess
import sys

import pytest

from tests.harness.proxy import BINARY, clean_environment

SHOW = "import json, os; print(json.dumps(dict(os.environ)))"


@pytest.fixture
def run(tmp_path):
    def start(dotenv="", routes=None, **variables):
        (tmp_path / ".env").write_bytes(dotenv.encode())
        (tmp_path / "policy.yaml").write_text(json.dumps({"routes": routes} if routes else {}))
        arguments = [BINARY, "run", "-c", "policy.yaml", "--data-dir", tmp_path, "--", sys.executable, "-c", SHOW]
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


def led_by(seen):
    """The variables that lead to us, and where."""
    ours = seen.pop("BACKSTOP_URL")
    return {name: value.removeprefix(ours) for name, value in seen.items() if value.startswith(ours)}


def test_the_clients_of_each_listed_cloud_and_look_alike_are_led_to_it(run):
    assert led_by(run(routes={"bedrock": {}, "vertex": {}, "groq": {}, "openrouter": {}})[0]) == {
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "/bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL": "/bedrock",
        "GOOGLE_VERTEX_BASE_URL": "/vertex",
        "ANTHROPIC_VERTEX_BASE_URL": "/vertex/v1",
        "GROQ_BASE_URL": "/groq",
        "OPENROUTER_BASE_URL": "/openrouter/v1",
    }
    assert led_by(run(routes={"bedrock": {"vendor": "generic", "upstream": "http://127.0.0.1:9"}})[0]) == {}


def test_a_clouds_variable_that_names_an_upstream_is_turned_to_its_route(run):
    routes = {"shop": {"vendor": "openai", "upstream": "http://127.0.0.1:9"}, "aws": {"upstream": "http://127.0.0.1:8"}}
    variables = {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:9/", "ANTHROPIC_BEDROCK_BASE_URL": "http://127.0.0.1:8/x"}
    assert led_by(run(routes=routes, **variables)[0]) == {
        "AZURE_OPENAI_ENDPOINT": "/shop",
        "ANTHROPIC_BEDROCK_BASE_URL": "/aws/x",
    }


def test_a_clouds_key_goes_nowhere_new(run):
    seen, log = run(routes={"vertex": {}}, ANTHROPIC_VERTEX_BASE_URL="http://127.0.0.1:9/gateway/v1")
    assert led_by(seen) == {"ANTHROPIC_VERTEX_BASE_URL": "/vertex/v1"}
    assert '"upstream":"http://127.0.0.1:9/gateway"' in log

    for dotenv, variables in (
        ("AWS_ENDPOINT_URL=http://127.0.0.1:9", {}),
        ("", {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}),
    ):
        seen, log = run(dotenv, {"bedrock": {}}, **variables)
        assert led_by(seen) == {}
        assert "export AWS_ENDPOINT_URL_BEDROCK_RUNTIME" in log
