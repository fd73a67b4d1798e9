"""All six SDKs, with Python's both sync and async, through the real binary to a TLS vendor."""

import re
import uuid

import pytest

from tests.harness.dialects import DIALECTS, GEMINI
from tests.harness.proxy import QUICK, Proxy
from tests.harness.vendor import after, reply, stream
from tests.sdk.clients import RUNTIMES, call
from tests.sdk.scenarios import RESENDS, SCENARIOS, TIMEOUTS, route_of, upload_steps

every_runtime = pytest.mark.parametrize("runtime", RUNTIMES)
CASES = [
    *((api, scenario) for api in ("openai", "anthropic", "gemini") for scenario in SCENARIOS),
    *(("responses", scenario) for scenario in SCENARIOS if scenario.action == "stream"),
    *((api, scenario) for api in ("openai", "anthropic") for scenario in RESENDS),
]


@pytest.fixture(scope="session")
def shared_proxy(tmp_path_factory):
    with Proxy(
        tmp_path_factory.mktemp("proxy"), {**QUICK, "routes": {"none": {"upstream": "http://127.0.0.1:9"}}}
    ) as proxy:
        yield proxy


@pytest.fixture
def own_route(shared_proxy, way_to_vendor, ca_file):
    """Gives the URL of a new route to `vendor`. Under ASan, a reload costs far less than a start."""

    def add(dialect):
        name = uuid.uuid4().hex
        keys = {**way_to_vendor, "vendor": dialect, "ca_file": ca_file, **TIMEOUTS}
        shared_proxy.policy["routes"] = {name: keys}
        shared_proxy.reload()
        return f"{shared_proxy.url}/{name}"

    return add


def base_url(proxy, api):
    return f"{proxy.url}/{route_of(api)}{DIALECTS[api].base_path}"


@pytest.mark.parametrize(("api", "scenario"), CASES, ids=lambda each: getattr(each, "name", each))
@every_runtime
def test_scenario(own_route, vendor, runtime, api, scenario):
    vendor.play(*scenario.steps(DIALECTS[api]))
    outcome = call(runtime, api, scenario.action, own_route(route_of(api)) + DIALECTS[api].base_path, scenario.timeout)
    assert re.fullmatch(scenario.outcome, outcome)
    assert len(vendor.seen) == scenario.requests


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
@every_runtime
def test_every_request_of_an_upload_goes_through_the_proxy(serve, vendor, runtime, api):
    vendor.play(reply(429), *upload_steps(DIALECTS[api]))
    assert call(runtime, api, "upload", base_url(serve(), api)) == "Hello"
    assert b"contents" in vendor.seen[-1].body


@pytest.mark.parametrize("action", ["plain", "stream"])
def test_python_google_genai_is_rescued_from_a_timeout_in_the_wrong_unit(serve, vendor, action):
    vendor.play(after(2, reply(200, GEMINI.plain) if action == "plain" else stream(GEMINI.whole_stream)))
    proxy = serve()
    assert call("python", "gemini", action, base_url(proxy, "gemini"), timeout=0.9) == "Hello"
    assert int(vendor.seen[0].headers["x-server-timeout"]) >= 10


@pytest.mark.parametrize(
    ("runtime", "api", "timeout", "words"),
    [
        ("python", "openai", 30000, "Python openai takes its timeout in seconds"),
        ("python-async", "anthropic", 30000, "Python anthropic takes its timeout in seconds"),
        ("python", "gemini", 0.9, "Python google-genai takes its timeout in milliseconds"),
        ("node", "openai", 0.9, "Node openai takes its timeout in milliseconds"),
        ("node", "anthropic", 0.9, "Node @anthropic-ai/sdk takes its timeout in milliseconds"),
        ("node", "gemini", 0.9, "Node @google/genai takes its timeout in milliseconds"),
    ],
)
def test_a_unit_mistake_is_logged_once_with_the_sdk_and_its_unit(serve, vendor, runtime, api, timeout, words):
    vendor.play(reply(200, DIALECTS[api].plain))
    with serve() as proxy:
        for _ in range(2):
            call(runtime, api, "plain", base_url(proxy, api), timeout)
    assert len(proxy.logged(words)) == 1
