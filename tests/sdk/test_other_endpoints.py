"""Nothing breaks because the proxy is in the way."""

import ssl
import sys
import threading

import anthropic
import openai
import pytest
from google import genai
from websockets.sync.client import connect
from websockets.sync.server import serve as serve_websocket

from tests.harness.dialects import ANTHROPIC, MESSAGE, OPENAI, data, error, typed
from tests.harness.proxy import ROOT, command
from tests.harness.vendor import reply, stream

AUDIO = ("a.wav", b"RIFF")
STREAMS = {
    "completions": (
        lambda client: client.completions.create(model="m", prompt="hi", stream=True),
        [data({"choices": [{"index": 0, "text": "a"}]}), data({"choices": [{"index": 0, "finish_reason": "stop"}]})],
    ),
    "transcriptions": (
        lambda client: client.audio.transcriptions.create(model="m", file=AUDIO, stream=True),
        [data({"type": "transcript.text.delta", "delta": "a"}), data({"type": "transcript.text.done", "text": "a"})],
    ),
    "images": (
        lambda client: client.images.generate(model="m", prompt="p", stream=True),
        [typed("image_generation.partial_image", b64_json="A" * 3_000_000), typed("image_generation.completed")],
    ),
    "assistants": (
        lambda client: client.beta.threads.runs.create("t", assistant_id="a", stream=True),
        [typed("thread.run.created"), typed("thread.run.completed")],
    ),
    "resumed response": (
        lambda client: client.responses.retrieve("r", stream=True),
        [typed("response.output_text.delta", delta="a"), typed("response.completed", response={})],
    ),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("endpoint", STREAMS)
def test_a_good_openai_stream_is_never_failed(serve, vendor, endpoint):
    start, events = STREAMS[endpoint]
    vendor.play(stream(events))
    assert len(list(start(openai.OpenAI(base_url=serve().url + "/openai/v1", api_key="k")))) == len(events)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_gemini_interaction_streams(serve, vendor):
    vendor.play(stream([data({"event_type": "interaction.start"}), data({"event_type": "interaction.complete"})]))
    with genai.Client(api_key="k", http_options={"base_url": serve().url + "/gemini"}) as client:
        assert len(list(client.interactions.create(model="m", input="hi", stream=True))) == 2


def test_geminis_json_array_is_relayed_live(serve, vendor):
    rest = threading.Event()
    vendor.play(stream(["[{}", rest, "]"], {"Content-Type": "application/json"}))
    response = serve().begin("/gemini/v1beta/models/m:streamGenerateContent").getresponse()
    assert response.read(3) == b"[{}"
    rest.set()
    assert response.read() == b"]"


def test_a_redirect_to_the_upstream_comes_back_through_the_proxy(serve, vendor):
    vendor.play(reply(307, "", {"Location": vendor.url + "/v2/messages"}), reply(200, ANTHROPIC.plain))
    client = anthropic.Anthropic(base_url=serve().url + "/anthropic", api_key="k")
    assert client.messages.create(model="m", max_tokens=9, messages=[]).content[0].text == "Hello"
    assert vendor.seen[1].path == "/v2/messages"


def test_azures_client_and_paths_are_repeatable(serve, vendor):
    vendor.play(reply(500), reply(200, OPENAI.plain))
    client = openai.AzureOpenAI(azure_endpoint=serve().url + "/openai", api_key="k", api_version="1", max_retries=0)
    assert client.chat.completions.create(model="d", messages=[]).choices[0].message.content == "Hello"


def test_final_status_stops_googles_own_retries(serve, vendor):
    vendor.play(reply(503, error("busy", code=503)))
    options = {"base_url": serve({"retry": {"final_status": 424}}).url + "/gemini", "retry_options": {"attempts": 3}}
    with genai.Client(api_key="k", http_options=options) as client, pytest.raises(genai.errors.ClientError):
        client.models.generate_content(model="m", contents="hi")
    assert len(vendor.seen) == 5


def test_a_websocket_is_tunnelled_through_the_tls_listener(serve, authority, ca_file, tmp_path, cleanup):
    def echo(websocket):
        for message in websocket:
            websocket.send(message)

    upstream = cleanup(serve_websocket(echo, "127.0.0.1", 0))
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    pem = tmp_path / "listener.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    proxy = serve(
        {"upstream": f"http://127.0.0.1:{upstream.socket.getsockname()[1]}"},
        tls={"cert_file": str(pem), "key_file": str(pem)},
    )
    trust = ssl.create_default_context(cafile=ca_file)
    with connect(f"wss://127.0.0.1:{proxy.port}/openai/v1/realtime", ssl=trust, compression=None) as websocket:
        for message in ("hello", "x" * 500_000):
            websocket.send(message)
            assert websocket.recv(30) == message


def test_the_example_agent_hands_a_tools_failure_to_its_model(vendor, ca_file, tmp_path):
    def uses(name, **arguments):
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": arguments}
        return reply(200, {**MESSAGE, "content": [block], "stop_reason": "tool_use"})

    vendor.play(
        uses("search", query="mug"),
        reply(503),
        reply(200, [{"sku": "M1"}]),
        uses("order", sku="M1"),
        reply(500, error("lost")),
        reply(200, ANTHROPIC.plain),
    )
    result = command(
        "run",
        "--config",
        ROOT / "config/examples/agent.yaml",
        "--data-dir",
        tmp_path,
        "--",
        sys.executable,
        ROOT / "examples/agent.py",
        "Order a mug",
        ANTHROPIC_BASE_URL=vendor.url,
        ORDERS_URL=vendor.url,
        SSL_CERT_FILE=ca_file,
        ANTHROPIC_API_KEY="k",
    )
    assert result.stdout.endswith("Hello\n"), result.stderr
    assert [seen.path for seen in vendor.seen if "messages" not in seen.path] == ["/search", "/search", "/orders"]
    assert b"do not repeat it" in vendor.seen[-1].body
