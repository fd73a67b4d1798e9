"""The real SDKs run a batch against a vendor whose 429s carry only rate-limit headers."""

from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from tests.harness.dialects import ANTHROPIC, OPENAI
from tests.harness.vendor import RateLimit, Vendor

PROMPTS = 80


def openai_headers(limit, left):
    return {"x-ratelimit-limit-requests": limit, "x-ratelimit-remaining-requests": left}


def anthropic_headers(limit, left):
    return {"anthropic-ratelimit-requests-limit": limit, "anthropic-ratelimit-requests-remaining": left}


SDKS = {
    "openai": (OPENAI, openai_headers, lambda url: openai.OpenAI(base_url=url + "/v1", api_key="k").chat.completions),
    "anthropic": (ANTHROPIC, anthropic_headers, lambda url: anthropic.Anthropic(base_url=url, api_key="k").messages),
}


def failures_of_a_batch(endpoint):
    def fails(number):
        try:
            endpoint.create(model="m", max_tokens=9, messages=[{"role": "user", "content": f"prompt {number}"}])
        except (openai.RateLimitError, anthropic.RateLimitError):
            return True
        return False

    with ThreadPoolExecutor(PROMPTS) as pool:
        return sum(pool.map(fails, range(PROMPTS)))


@pytest.mark.parametrize("name", SDKS)
def test_a_batch_that_loses_prompts_direct_loses_none(name, serve, cleanup):
    vendor = cleanup(Vendor())
    dialect, headers_of, endpoint_at = SDKS[name]
    vendor.play(direct := RateLimit(480, 10, headers_of, dialect.plain))
    assert failures_of_a_batch(endpoint_at(vendor.url)) > 0

    proxy = serve({"upstream": vendor.url, "ca_file": None})
    vendor.play(paced := RateLimit(480, 10, headers_of, dialect.plain))
    assert failures_of_a_batch(endpoint_at(f"{proxy.url}/{name}")) == 0
    assert paced.refusals < direct.refusals
    assert proxy.metric("waits_total", reason="rate_limited") > 0
