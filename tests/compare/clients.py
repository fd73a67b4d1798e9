"""The real clients, each as a process with an empty environment, a fresh HOME and a dummy key."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.compare.faults import Fault
from tests.harness.proxy import ROOT

OTHERS = Path(__file__).with_name("agents") / "node_modules/.bin"
CALLERS_KEYS = {
    "AWS_ACCESS_KEY_ID": "CALLER",
    "AWS_SECRET_ACCESS_KEY": "k",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
}


@dataclass
class Launch:
    command: list
    variables: dict


@dataclass
class Client:
    name: str
    api: str
    launch: Callable  # of the base URL, the fault and HOME
    in_ci: bool = True
    always_streams: bool = False
    needs_http2: bool = False
    pays_for_slow_answer: int | None = None  # requests, where it resends after its timeout and so rejoins
    shows_resends: bool = True

    def can_meet(self, fault: Fault) -> bool:
        if fault.name == "500 in doubt" and not self.shows_resends:
            return False
        if self.always_streams:
            if fault.name == "filler" and self.api == "invoke":
                return False  # frames have none
            return fault.prompt_bytes < 1000  # an agent's prompt is an argument
        return True


def script(interpreter: list, library: str) -> Callable:
    def launch(url: str, fault: Fault, _home: Path) -> Launch:
        job = json.dumps([library, fault.action, url, fault.timeout, fault.prompt_bytes])
        return Launch(
            [*interpreter, job],
            {
                "PYTHONPATH": str(ROOT),
                "PYTHONDONTWRITEBYTECODE": "1",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                **CALLERS_KEYS,
            },
        )

    return launch


def codex(url: str, fault: Fault, home: Path) -> Launch:
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f"""
        model = "m"
        model_provider = "stub"
        check_for_update_on_startup = false
        analytics.enabled = false
        [model_providers.stub]
        name = "stub"
        base_url = "{url}"
        env_key = "OPENAI_API_KEY"
        stream_idle_timeout_ms = {(fault.timeout or 300) * 1000}
    """)
    return Launch([OTHERS / "codex", "exec", "--skip-git-repo-check", "hi"], {"OPENAI_API_KEY": "k"})


def gemini_cli(url: str, _fault: Fault, home: Path) -> Launch:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    variables = {"GEMINI_API_KEY": "k", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return Launch([OTHERS / "gemini", "--model", "m", "--prompt", "hi"], variables)


def opencode(url: str, fault: Fault, home: Path) -> Launch:
    options = {"baseURL": url + "/v1", "apiKey": "k", "timeout": (fault.timeout or 300) * 1000}
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "provider": {"anthropic": {"options": options, "models": {"m": {}}}},
    }
    (home / "opencode.json").write_text(json.dumps(settings))
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
    return Launch([OTHERS / "opencode", "run", "--title", "t", "--model", "anthropic/m", "hi"], variables)


def claude_code(api: str) -> Callable:
    def launch(url: str, fault: Fault, _home: Path) -> Launch:
        ways = {
            "anthropic": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "k"},
            "invoke": {"ANTHROPIC_BEDROCK_BASE_URL": url, "CLAUDE_CODE_USE_BEDROCK": "1", **CALLERS_KEYS},
        }
        variables = {**QUIET_CLAUDE, **ways[api], "API_TIMEOUT_MS": str((fault.timeout or 600) * 1000)}
        return Launch([OTHERS / "claude", "--model", "m", "--print", "hi"], variables)

    return launch


QUIET_CLAUDE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "AWS_EC2_METADATA_DISABLED": "true"}
NODE = [shutil.which("node"), ROOT / "tests/sdk/client.js"]
PYTHON = [sys.executable, "-m", "tests.compare.python_client"]
OTHER_PYTHON = [os.environ.get("OTHER_PYTHON"), *PYTHON[1:]]

CLIENTS = [
    Client("Python openai", "openai", script(PYTHON, "openai"), pays_for_slow_answer=1),
    Client("Python anthropic", "anthropic", script(PYTHON, "anthropic"), in_ci=False, pays_for_slow_answer=1),
    Client("Python google-genai", "gemini", script(PYTHON, "gemini"), in_ci=False),
    Client("Node openai", "openai", script(NODE, "openai"), in_ci=False, pays_for_slow_answer=1),
    Client("Node anthropic", "anthropic", script(NODE, "anthropic"), pays_for_slow_answer=1),
    Client("Node google", "gemini", script(NODE, "gemini"), in_ci=False),
    Client("Vercel AI SDK", "anthropic", script(NODE, "vercel")),
    Client("LangChain JS", "openai", script(NODE, "langchain"), pays_for_slow_answer=2),
    Client(
        "litellm", "openai", script(OTHER_PYTHON, "litellm"), in_ci=False, pays_for_slow_answer=1, shows_resends=False
    ),
    Client("boto3", "converse", script(PYTHON, "boto3"), pays_for_slow_answer=2),
    Client("Node AWS", "converse", script(NODE, "aws"), needs_http2=True),
    Client("AnthropicBedrock", "invoke", script(PYTHON, "anthropic_bedrock"), in_ci=False, pays_for_slow_answer=1),
    Client(
        "AnthropicVertex", "claude on vertex", script(PYTHON, "anthropic_vertex"), in_ci=False, pays_for_slow_answer=1
    ),
    Client("google-genai on Vertex", "gemini on vertex", script(PYTHON, "gemini_vertex"), in_ci=False),
    Client("AzureOpenAI", "azure", script(PYTHON, "azure"), in_ci=False, pays_for_slow_answer=1),
    Client("Claude Code", "anthropic", claude_code("anthropic"), in_ci=False, always_streams=True, shows_resends=False),
    Client(
        "Claude Code on Bedrock", "invoke", claude_code("invoke"), in_ci=False, always_streams=True, shows_resends=False
    ),
    Client("Codex", "responses", codex, in_ci=False, always_streams=True, shows_resends=False),
    Client("Gemini CLI", "gemini", gemini_cli, in_ci=False, always_streams=True, shows_resends=False),
    Client("opencode", "anthropic", opencode, in_ci=False, always_streams=True, shows_resends=False),
]
