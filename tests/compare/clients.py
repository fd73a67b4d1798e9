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
    never_streams: bool = False
    pays_for_slow_answer: int | None = None  # requests, where it resends after its timeout and so rejoins
    shows_resends: bool = True

    def can_meet(self, fault: Fault) -> bool:
        if fault.name == "500 in doubt" and not self.shows_resends:
            return False
        if self.always_streams:
            return fault.prompt_bytes < 1000  # an agent's prompt is an argument
        return not (self.never_streams and fault.action == "stream")


def script(interpreter: list, library: str) -> Callable:
    def launch(url: str, fault: Fault, _home: Path) -> Launch:
        job = json.dumps([library, fault.action, url, fault.timeout, fault.prompt_bytes])
        return Launch(
            [*interpreter, job],
            {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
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


NODE = [shutil.which("node"), ROOT / "tests/sdk/client.js"]
PYTHON = [sys.executable, "-m", "tests.compare.python_client"]
OTHER_PYTHON = [os.environ.get("OTHER_PYTHON"), *PYTHON[1:]]

CLIENTS = [
    Client("Python openai", "openai", script(PYTHON, "openai"), pays_for_slow_answer=1),
    Client("Python anthropic", "anthropic", script(PYTHON, "anthropic"), pays_for_slow_answer=1),
    Client("Python google-genai", "gemini", script(PYTHON, "gemini")),
    Client("Node openai", "openai", script(NODE, "openai"), pays_for_slow_answer=1),
    Client("Node anthropic", "anthropic", script(NODE, "anthropic"), pays_for_slow_answer=1),
    Client("Node google", "gemini", script(NODE, "gemini")),
    Client("Vercel AI SDK", "anthropic", script(NODE, "vercel")),
    Client("LangChain JS", "openai", script(NODE, "langchain"), pays_for_slow_answer=2),
    Client(
        "litellm", "openai", script(OTHER_PYTHON, "litellm"), in_ci=False, pays_for_slow_answer=1, shows_resends=False
    ),
    Client("boto3", "bedrock", script(OTHER_PYTHON, "boto3"), in_ci=False, never_streams=True, pays_for_slow_answer=2),
    Client("Codex", "responses", codex, in_ci=False, always_streams=True, shows_resends=False),
    Client("Gemini CLI", "gemini", gemini_cli, in_ci=False, always_streams=True, shows_resends=False),
    Client("opencode", "anthropic", opencode, in_ci=False, always_streams=True, shows_resends=False),
]
