"""How small a timeout rescue carries in Python google-genai, and what it costs."""

from pathlib import Path

from tests.harness.dialects import GEMINI
from tests.harness.proxy import Proxy
from tests.harness.usage import cpu_seconds
from tests.harness.vendor import Vendor, after, reply
from tests.sdk.clients import call

TRIES = 10


def rescue(folder: Path) -> None:
    with Vendor() as vendor, Proxy(folder / "rescue", {"routes": {"gemini": {"upstream": vendor.url}}}) as proxy:
        vendor.play(after(1, reply(200, GEMINI.plain)))
        for milliseconds in (30, 10, 5, 3):
            before = cpu_seconds(proxy.process.pid)
            saved = [
                call("python", "gemini", "plain", proxy.url + "/gemini", milliseconds / 1000) for _ in range(TRIES)
            ].count("Hello")
            cost = f"{(cpu_seconds(proxy.process.pid) - before) / TRIES:.1%} of a core each" if saved == TRIES else ""
            print(
                f"| Of {TRIES} one-second calls with timeout={milliseconds}, rescued | {saved} | | | {cost} |",
                flush=True,
            )
