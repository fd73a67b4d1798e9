"""Real agents in a loop. Run it through ./dev agents, which installs them and takes the network away."""

from tests.compare.clients import OTHERS, QUIET_CLAUDE, Launch
from tests.compare.process import run_client
from tests.harness.tool_loop import MODEL, ToolLoop


def test_claude_code_finishes_a_tool_loop_across_three_clouds(tmp_path, cleanup):
    loop = ToolLoop(tmp_path, cleanup)
    variables = {**QUIET_CLAUDE, "ANTHROPIC_BASE_URL": loop.url, "ANTHROPIC_API_KEY": "k"}
    result, output = run_client(Launch([OTHERS / "claude", "--model", MODEL, "--print", "hi"], variables), tmp_path, 60)
    assert result == "ok", output
    loop.check()
