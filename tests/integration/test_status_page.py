"""/calls, /status, and the page that Chromium draws from them."""

import contextlib
import json
import re
import threading

import pytest

from tests.harness.browser import render
from tests.harness.dialects import OPENAI
from tests.harness.proxy import CHAT, eventually
from tests.harness.vendor import hang, reply, stream

MARKUP = '"><img/src=x>'


def ask(model):
    return json.dumps({"model": model})


def read(proxy, path):
    return json.loads(proxy.page(path).body)


@pytest.mark.workers
def test_calls_under_way_show_what_they_wait_for(serve, vendor, cleanup):
    release = threading.Event()
    steps = {
        "hung": hang,
        "thinking": stream([*OPENAI.preamble, release]),
        "talking": stream([*OPENAI.text, release]),
        "refused": reply(429, headers={"retry-after": 50}),
    }
    vendor.play(lambda exchange: steps[json.loads(exchange.seen.body)["model"]](exchange))
    proxy = serve(workers=2)
    for model in steps:
        cleanup(contextlib.closing(proxy.begin(CHAT, ask(model))))
    expected = {"hung": "response", "thinking": "first_content", "talking": "stream", "refused": "retry_after"}
    eventually(lambda: {call["model"]: call["waits_for"] for call in read(proxy, "/calls")["under_way"]} == expected)
    assert [call["model"] for call in read(proxy, "/calls?trouble=1")["under_way"]] == ["refused"]
    assert (proxy.metric("receiving_calls"), proxy.metric("silent_calls")) == (1, 0)
    assert proxy.metric("longest_silence_seconds") > 0
    assert proxy.metric("model_attempts_total", model="refused", failed="true") == 1
    assert [gate["model"] for gate in read(proxy, "/status")["gates"] if gate["cooling_down"]] == ["refused"]
    release.set()


def test_counts_are_of_all_calls_and_filters_find_one(serve, vendor):
    proxy = serve()
    limits = {"x-ratelimit-limit-requests": 9000, "x-ratelimit-remaining-requests": 8000}
    for number in range(350):
        vendor.play(reply(400 if number < 50 else 200, headers={"x-request-id": f"req_{number}.", **limits}))
        answer = proxy.call(CHAT, ask("a b" if number == 7 else "m"))
    eventually(lambda: proxy.metric("requests_total") == 350)
    status = read(proxy, "/status")
    assert [(row["model"], row["failed"], row["calls"]) for row in status["models"]] == [("a b", 1, 1), ("m", 49, 349)]
    assert {(each["of"], each["limit"]) for gate in status["gates"] for each in gate["allowances"]} == {
        ("requests", 9000)
    }
    found = {"trouble=1": 50, "model=a+b": 1, "route=gemini": 0, "id=req_3.": 1}
    found[f"id={answer.headers['backstop-request-id']}"] = 1
    assert {query: len(read(proxy, f"/calls?{query}")["recent"]) for query in found} == found


def test_the_page_draws_timelines_and_keeps_text_as_text(serve, vendor, tmp_path, cleanup):
    vendor.play(reply(429, headers={"retry-after-ms": 200}), reply(), hang)
    proxy = serve()
    proxy.call(f"/openai/{MARKUP}")
    cleanup(contextlib.closing(proxy.begin(CHAT, ask("model<img/src=x>"))))
    eventually(lambda: len(vendor.seen) == 3)
    page = render(proxy.admin, tmp_path, "--dump-dom")
    assert re.findall(r'class="bar (\w+)" title="(\w+)', page) == [
        ("under_way", "sent"),
        ("bad", "429"),
        ("wait", "retry_after"),
        ("good", "200"),
    ]
    assert "the vendor's response" in page
    assert '/"&gt;&lt;img/src=x&gt;' in page and "model&lt;img/src=x&gt;" in page
    assert "<img" not in re.sub(r'value="[^"]*"', "", page)
    filtered = render(f"{proxy.admin}/?trouble=1", tmp_path, "--dump-dom")
    assert "retry_after" in filtered and "the vendor's response" not in filtered


def test_a_page_on_another_site_cannot_read_it(serve):
    proxy = serve()
    for host, metrics in ("rebound.test", 403), ("backstop.svc.cluster.local", 200):
        statuses = [proxy.page(path, {"Host": host}).status for path in ("/", "/calls", "/status", "/metrics")]
        assert statuses == [403, 403, 403, metrics]
