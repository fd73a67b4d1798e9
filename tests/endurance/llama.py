"""Kills and restarts a real llama-server in mid-stream, under the real SDKs, in each of its three dialects."""

import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import openai

from tests.harness.proxy import Proxy, accepts, eventually, fetch, free_port

TOKENS = 1500
ASKED = [{"role": "user", "content": "hi"}]
GREEDY = {"extra_body": {"temperature": 0}, "model": "m", "stream": True}


def chat(url: str) -> str:
    events = openai.OpenAI(base_url=url + "/v1", api_key="k").chat.completions.create(
        messages=ASKED, max_tokens=TOKENS, **GREEDY
    )
    return "".join(event.choices[0].delta.content or "" for event in events)


def responses(url: str) -> str:
    events = openai.OpenAI(base_url=url + "/v1", api_key="k").responses.create(
        input="hi", max_output_tokens=TOKENS, **GREEDY
    )
    return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def messages(url: str) -> str:
    events = anthropic.Anthropic(base_url=url, api_key="k").messages.create(messages=ASKED, max_tokens=TOKENS, **GREEDY)
    return "".join(event.delta.text for event in events if event.type == "content_block_delta")


class Server:
    def __init__(self, model: Path) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [
            "llama-server",
            "--model",
            model,
            "--port",
            str(self.port),
            "--threads",
            "1",
            "--parallel",
            "1",
            "--chat-template",
            "chatml",
        ]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: accepts(self.port) and fetch(self.url, "/health", None, method="GET").status == 200)

    def is_in_mid_stream(self) -> bool:
        slot = json.loads(fetch(self.url, "/slots", None, method="GET").body)[0]
        return slot["is_processing"] and 50 < slot["next_token"][0]["n_decoded"] < TOKENS / 2  # the count lingers

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def outcome(ask, url: str, server: Server, kills: bool) -> str:
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ask, url)
        if kills:
            eventually(server.is_in_mid_stream)
            server.kill()
            server.start()
        error = answer.exception()
    if error is None:
        return f"{len(answer.result().split())} words"
    return "raises connection lost" if "connection lost" in str(error) else f"raises {type(error).__name__}"


def main(folder: Path) -> int:
    python = Path(shutil.which("llama-server")).with_name("python")  # the one that has gguf
    subprocess.run([python, Path(__file__).with_name("tiny_model.py"), folder / "tiny.gguf"], check=True)
    server = Server(folder / "tiny.gguf")
    route = {"vendor": "openai", "upstream": server.url}
    routes = {"live": route, "whole": {**route, "streams": {"delivery": "whole"}}}
    whole, failed = f"{TOKENS} words", 0
    try:
        with Proxy(folder / "proxy", {"routes": routes}) as proxy:
            print("| Dialect | Left alone | Killed, direct | Killed, live | Killed, whole |\n|---|---|---|---|---|")
            for ask in (chat, responses, messages):
                runs = [
                    (proxy.url + "/live", False),
                    (server.url, True),
                    (proxy.url + "/live", True),
                    (proxy.url + "/whole", True),
                ]
                alone, direct, live, held = (outcome(ask, url, server, kills) for url, kills in runs)
                print(f"| {ask.__name__} | {alone} | {direct} | {live} | {held} |", flush=True)
                failed += (alone, live, held) != (whole, "raises connection lost", whole)
    finally:
        server.kill()
    return 1 if failed else 0


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(main(Path(scratch)))
