"""Real agents in a loop. Run it through ./dev agents, which installs them and takes the network away."""

import itertools
import sys

import pytest

from tests.compare.clients import CALLERS_KEYS, NODE, OTHERS, QUIET_CLAUDE, Launch, codex, gemini_cli
from tests.compare.faults import Fault
from tests.compare.process import run_client
from tests.harness.dialects import data, gemini_chunk, typed
from tests.harness.proxy import Proxy
from tests.harness.tool_loop import MODEL, ToolLoop, reads
from tests.harness.vendor import Vendor, reply, stream

BOTO3_LOOP = """
import boto3
client = boto3.client("bedrock-runtime")
while True:
    client.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "hi"}]}])
"""


def test_claude_code_finishes_a_tool_loop_across_three_clouds(tmp_path, cleanup):
    loop = ToolLoop(tmp_path, cleanup)
    variables = {**QUIET_CLAUDE, "ANTHROPIC_BASE_URL": loop.url, "ANTHROPIC_API_KEY": "k"}
    result, output = run_client(Launch([OTHERS / "claude", "--model", MODEL, "--print", "hi"], variables), tmp_path, 60)
    assert result == "ok", output
    loop.check()


@pytest.fixture
def endless_vendor(cleanup):
    """Each answer, in any dialect, asks for one more use of a tool."""
    turns = itertools.count()

    def answer(exchange):
        path, turn = exchange.seen.path, next(turns)
        call = {"type": "function_call", "id": f"fc_{turn}", "call_id": f"c{turn}", "name": "again", "arguments": "{}"}
        usage = {"input_tokens": 600, "output_tokens": 400, "total_tokens": 1000}
        response = {"id": f"r{turn}", "status": "completed", "output": [call], "usage": usage}
        if "/converse" in path:
            step = reply(body={"usage": {"inputTokens": 600, "outputTokens": 400}})
        elif "/messages" in path:
            step = stream(reads(f"/no/such/{turn}", turn))
        elif "/models/" in path:
            step = stream(
                [
                    data(
                        gemini_chunk(
                            {"functionCall": {"name": "glob", "args": {"pattern": str(turn)}}}, finishReason="STOP"
                        )
                    )
                ]
            )
        elif b'"stream":true' in exchange.seen.body:
            step = stream(
                [typed("response.output_item.done", item=call), typed("response.completed", response=response)]
            )
        else:
            step = reply(body=response)
        step(exchange)

    vendor = cleanup(Vendor())
    vendor.play(answer)
    return vendor


def launch_of(agent, url, home):
    no_fault = Fault("none", None)
    if agent == "Codex":
        return codex(url + "/openai/v1", no_fault, home)
    if agent == "Gemini CLI":
        return gemini_cli(url + "/gemini", no_fault, home)
    if agent == "Claude Code":
        variables = {**QUIET_CLAUDE, "ANTHROPIC_BASE_URL": url + "/anthropic", "ANTHROPIC_API_KEY": "k"}
        return Launch([OTHERS / "claude", "--model", MODEL, "--print", "hi"], variables)
    if agent == "boto3":
        return Launch(
            [sys.executable, "-c", BOTO3_LOOP], {**CALLERS_KEYS, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url + "/bedrock"}
        )
    return Launch(
        [NODE[0], OTHERS.parents[1] / "looping_agent.mjs"],
        {"OPENAI_BASE_URL": url + "/openai/v1", "OPENAI_API_KEY": "k"},
    )


@pytest.mark.parametrize("agent", ["OpenAI Agents SDK", "Codex", "Gemini CLI", "Claude Code", "boto3"])
def test_a_looping_agent_stops_at_its_bound_and_says_why(agent, endless_vendor, tmp_path, cleanup):
    routes = {name: {"upstream": endless_vendor.url} for name in ("openai", "anthropic", "gemini", "bedrock")}
    routes["bedrock"]["auth"] = "aws"
    proxy = cleanup(
        Proxy(tmp_path / "proxy", {"defaults": {"spend": {"calls": 4, "per": "300d"}}, "routes": routes}, CALLERS_KEYS)
    )
    result, _ = run_client(launch_of(agent, proxy.url, tmp_path), tmp_path, 60)
    printed = (tmp_path / "out").read_text() + (tmp_path / "err").read_text()
    assert result == "raises" and "has spent 4 of 4 calls (spend.calls)" in printed, printed
    assert len([seen for seen in endless_vendor.seen if seen.method == "POST"]) == 4
