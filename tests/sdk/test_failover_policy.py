"""config/examples/failover.yaml, under the real SDK, through each way in which a primary fails."""

import openai
import pytest
import yaml

from tests.harness.dialects import OPENAI, error
from tests.harness.proxy import ROOT, Proxy, eventually
from tests.harness.vendor import Vendor, drop, hang, reply, reset, stream
from tests.sdk.clients import call

HALF = OPENAI.preamble + OPENAI.text[:1]
GOOD = {"plain": reply(200, OPENAI.plain), "stream": stream(OPENAI.whole_stream)}


@pytest.fixture
def rig(tmp_path, cleanup):
    primary, fallback = cleanup(Vendor()), cleanup(Vendor())
    variables = {
        "PRIMARY_URL": primary.url,
        "FALLBACK_URL": fallback.url,
        "FALLBACK_API_KEY": "spare",
        "ATTEMPT_TIMEOUT": "2s",
        "SILENCE_TIMEOUT": "2s",
    }
    policy = yaml.safe_load((ROOT / "config/examples/failover.yaml").read_text())
    return primary, fallback, cleanup(Proxy(tmp_path / "proxy", policy, variables)).url + "/openai/v1"


# The action, the primary's faults before it answers well, the outcome, and the requests at each upstream.
CASES = {
    "one 429": ("plain", [reply(429, "{}", {"Retry-After": 1})], "Hello", 2, 0),
    "one 500": ("plain", [reply(500)], "Hello", 2, 0),
    "endless 429": ("plain", [reply(429)] * 9, "Hello", 2, 1),
    "endless 503": ("plain", [reply(503)] * 9, "Hello", 2, 1),
    "a long wait": ("plain", [reply(429, "{}", {"Retry-After": 30})], "Hello", 1, 1),
    "resets": ("plain", [reset] * 9, "Hello", 2, 1),
    "an error inside a 200": ("plain", [reply(200, error("lost", code=502))] * 9, "Hello", 2, 1),
    "silence": ("plain", [hang], "Hello", 1, 1),
    "no first token": ("stream", [stream(OPENAI.preamble, then=hang)], "Hello", 1, 1),
    "a cut stream": ("stream", [stream(HALF, then=drop)] * 9, "Hello", 2, 1),
    "a stream that ends early": ("stream", [stream(HALF)] * 9, "Hello", 2, 1),
    "a stalled stream": ("stream", [stream(HALF, then=hang)], "Hello", 1, 1),
    "spent quota": ("plain", [reply(429, OPENAI.spent_quota)], "Hello", 1, 1),
    "a bad key": ("plain", [reply(401)], "Hello", 1, 1),
    "a prompt that is too long": ("plain", [reply(400, error("no", code="context_length_exceeded"))], "Hello", 1, 1),
    "a content refusal": ("plain", [reply(400, error("no", code="content_policy_violation"))], "raises 400", 1, 0),
}


@pytest.mark.parametrize("case", CASES)
def test_the_primary_meets(rig, case):
    (primary, fallback, url), (action, faults, *expected) = rig, CASES[case]
    primary.play(*faults, GOOD[action])
    fallback.play(GOOD[action])
    assert [call("python", "openai", action, url), len(primary.seen), len(fallback.seen)] == expected


def test_calls_leave_a_primary_that_is_down_and_return_when_it_has_recovered(rig):
    primary, fallback, url = rig
    primary.play(reply(500))
    fallback.play(GOOD["plain"])
    client = openai.OpenAI(base_url=url, api_key="k", max_retries=0)

    def ask():
        return client.chat.completions.with_raw_response.create(model="m", messages=[]).headers

    eventually(lambda: ask()["backstop-attempts"] == "1")
    primary.play(GOOD["plain"])
    eventually(lambda: ask()["backstop-upstream"] == primary.url, pause=0.5)
