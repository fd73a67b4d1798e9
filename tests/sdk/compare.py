"""Prints the table in docs/sdks.md: what each SDK does on its own, in the scenarios that the tests run."""

from tests.harness.dialects import DIALECTS
from tests.harness.vendor import Vendor
from tests.sdk.clients import call
from tests.sdk.scenarios import RESENDS, SCENARIOS, Scenario

COLUMNS = [(runtime, api) for runtime in ("python", "node") for api in ("openai", "anthropic", "gemini")]
ENDLESS = {"no first token", "stream stalls"}  # an SDK would sit through these for ten minutes, or for ever


def direct(scenario: Scenario, runtime: str, api: str) -> str:
    with Vendor() as vendor:
        vendor.play(*scenario.steps(DIALECTS[api]))
        url = vendor.url + DIALECTS[api].base_path
        return f"{call(runtime, api, scenario.action, url, scenario.timeout, patience=15)} ({len(vendor.seen)})"


for each in SCENARIOS + RESENDS:
    if each.name not in ENDLESS:
        cells = ["" if each in RESENDS and api == "gemini" else direct(each, runtime, api) for runtime, api in COLUMNS]
        print("|", " | ".join([each.name, *cells]), "|", flush=True)
