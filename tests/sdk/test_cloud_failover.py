"""Anthropic's SDKs finish a streamed tool loop whose turns are served by Anthropic, Bedrock and Vertex."""

import subprocess
from pathlib import Path

import anthropic
import pytest

from tests.harness.proxy import clean_environment
from tests.harness.tool_loop import MODEL, ToolLoop
from tests.sdk.clients import ASKED


@anthropic.beta_tool(name="Read")
def read(file_path: str) -> str:
    """Reads a file."""
    return Path(file_path).read_text()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_python(tmp_path, cleanup):
    loop = ToolLoop(tmp_path, cleanup)
    client = anthropic.Anthropic(base_url=loop.url, api_key="k")
    runner = client.beta.messages.tool_runner(model=MODEL, max_tokens=9, messages=ASKED, tools=[read], stream=True)
    assert runner.until_done().content[0].text == "Hello"
    loop.check()


def test_node(tmp_path, cleanup):
    loop = ToolLoop(tmp_path, cleanup)
    command = ["node", Path(__file__).with_name("tool_loop.js"), loop.url, MODEL]
    assert subprocess.check_output(command, env=clean_environment(), text=True, timeout=60) == "Hello\n"
    loop.check()
