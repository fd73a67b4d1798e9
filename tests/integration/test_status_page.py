"""/calls, /status, and the page that Chromium draws from them."""

import contextlib
import json
import re
import socket
import threading
import time

import pytest

from tests.harness.browser import Browser
from tests.harness.dialects import OPENAI
from tests.harness.proxy import CHAT, eventually, finish_call
from tests.harness.vendor import hang, reply, stream

MARKUP = '"><img/src=x>'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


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


def test_the_page_draws_timelines_and_keeps_text_as_text(serve, vendor, browser, cleanup):
    vendor.play(reply(429, headers={"retry-after-ms": 200}), reply(), hang)
    proxy = serve()
    proxy.call(f"/openai/{MARKUP}")
    cleanup(contextlib.closing(proxy.begin(CHAT, ask("model<img/src=x>"))))
    eventually(lambda: len(vendor.seen) == 3)
    browser.open(proxy.admin)
    page = browser.run("document.body.outerHTML")
    assert re.findall(r'class="bar (\w+)" title="(?!backstop|client)(\w+)', page) == [
        ("under_way", "sent"),
        ("bad", "429"),
        ("wait", "retry_after"),
        ("good", "200"),
    ]
    assert "the vendor's response" in page
    assert '/"&gt;&lt;img/src=x&gt;' in page and "model&lt;img/src=x&gt;" in page
    assert "<img" not in re.sub(r'value="[^"]*"', "", page)
    browser.open(f"{proxy.admin}/?trouble=1")
    filtered = browser.text()
    assert "retry_after" in filtered and "the vendor's response" not in filtered


def test_hung_calls_come_before_paced_ones_and_a_cut_list_says_so(serve, vendor, browser, cleanup):
    vendor.play(lambda exchange: (hang if b"hung" in exchange.seen.body else reply())(exchange))
    proxy = serve({"rules": [{"match": {"model": "paced"}, "pacing": {"requests_per_minute": 60}}]})
    for model in ["paced"] * 225 + ["hung"] * 3:
        cleanup(contextlib.closing(proxy.begin(CHAT, ask(model))))
    eventually(lambda: [call["model"] for call in read(proxy, "/calls?waits_for=vendor")["under_way"]] == ["hung"] * 3)
    browser.open(proxy.admin)
    assert re.findall(r"openai (hung|paced)", browser.text("#under-way"))[:3] == ["hung"] * 3
    assert re.match(r"only 100 of 1\d\d are listed", browser.text("#under-way-count"))


@pytest.mark.parametrize("size", [10, 3 << 20], ids=["small", "paced"])
def test_a_stalled_upload_is_a_step_of_the_clients(serve, size):
    proxy = serve()
    with proxy.connect() as client:
        client.sendall(b"POST /openai/v1/files HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\nx" % size)
        eventually(
            lambda: [
                step
                for call in read(proxy, "/calls?waits_for=client")["under_way"]
                for step in call["steps"]
                if step["ms"] > 500
            ]
        )
        client.sendall(b"x" * (size - 1))
        assert client.recv(12) == b"HTTP/1.1 200"
    (call,) = eventually(lambda: read(proxy, "/calls")["recent"])
    assert (call["steps"][0]["wait"], call["steps"][0]["ms"] > 500) == ("request_body", True)
    assert call["ms"] - 150 <= sum(step["ms"] for step in call["steps"]) <= call["ms"]


@pytest.mark.parametrize(
    "answer", [reply(body=json.dumps("x" * (11 << 20))), stream(["x" * (1 << 20)] * 30)], ids=["whole", "stream"]
)
def test_an_answer_that_is_read_late_is_a_step_of_the_clients(serve, vendor, browser, answer):
    vendor.play(answer)
    proxy = serve()
    connection = proxy.begin("/openai/v1/files/f/content", None, method="GET")
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    eventually(lambda: read(proxy, "/calls?waits_for=client")["under_way"])
    time.sleep(1)
    assert finish_call(connection).whole
    (call,) = eventually(lambda: read(proxy, "/calls")["recent"])
    assert (call["steps"][-1]["wait"], call["steps"][-1]["ms"] > 500) == ("client", True)
    assert call["ms"] - 150 <= sum(step["ms"] for step in call["steps"]) <= call["ms"]
    browser.open(proxy.admin)
    assert "client reading" in browser.text("#recent")


def test_a_model_whose_calls_hang_until_their_clients_leave_is_failing(serve, vendor, browser):
    vendor.play(hang)
    proxy = serve()
    for count in 1, 2, 3:
        with contextlib.closing(proxy.begin(CHAT, ask("m"))):
            eventually(lambda count=count: len(vendor.seen) == count)
    eventually(lambda: len(read(proxy, "/calls")["recent"]) == 3)
    browser.open(proxy.admin)
    assert (browser.text("#models .bad"), browser.text("#models small")) == (
        "3 of 3 failed",
        "3 × hung until its client left",
    )


def test_a_selection_stays_and_hides_no_outage(serve, browser):
    proxy = serve()
    for _ in range(30):
        proxy.call(CHAT, ask("m"))
    browser.open(proxy.admin)
    browser.run("getSelection().selectAllChildren(document.querySelector('#recent b'))")
    proxy.call(CHAT, ask("newer"))
    eventually(lambda: "newer" in browser.text("#models"))
    assert browser.run("getSelection().toString()") == "openai m"
    proxy.kill()
    eventually(lambda: "does not respond" in browser.text("#trouble"))
    browser.run("scrollTo(0, 1200)")
    assert (browser.text("#health").strip(), browser.run("scrollY"), browser.top_of("#trouble")) == (
        "no response",
        1200,
        0,
    )


def test_many_models_hide_neither_a_failing_one_nor_a_call_that_is_searched_for(serve, vendor, browser):
    proxy = serve()
    for number in range(70):
        proxy.call(CHAT, ask(f"model-{number}"))
    for code in ["common"] * 3 + ["long" * 16]:
        vendor.play(reply(400, {"error": {"code": code}}))
        wanted = proxy.call(CHAT, ask("failing")).headers["backstop-request-id"]
    eventually(lambda: proxy.metric("requests_total") == 74)

    browser.open(proxy.admin, width=360, height=640)
    assert (browser.text("#models b"), browser.text("#models small")) == ("openai failing", "3 × 400 common")
    assert browser.run("document.documentElement.scrollWidth") == 360
    browser.open(f"{proxy.admin}/?id={wanted}", width=360, height=640)
    assert wanted in browser.text("#recent") and browser.top_of("#recent tbody") < 500
    browser.open(f"{proxy.admin}/?id=nosuch")
    assert "The log has a line for every call" in browser.text("#recent")


def test_the_page_shows_replays_cost_and_bounds_and_reads_its_filter_as_the_server_does(serve, vendor, browser):
    vendor.play(reply(body={"usage": {"prompt_tokens": 600, "completion_tokens": 400}}))
    proxy = serve({"spend": {"cost": 2}}, prices={"m": {"input": 1000, "output": 4000}})
    for _ in range(3):
        proxy.call(CHAT, ask("m"), {"Idempotency-Key": "k"})
    eventually(lambda: proxy.metric("requests_total") == 3)
    assert proxy.metric("spend_used_ratio", route="openai", bound="cost") == pytest.approx(1.1)

    browser.open(f"{proxy.admin}/?trouble=0")
    assert browser.run("document.getElementsByName('trouble')[0].checked") is False
    assert "2 replayed" in browser.text("#models") and "cost 2.20" in browser.text("#models")
    assert "reached" in browser.text("#bounds") and "cost 2.20 of 2.00" in browser.text("#bounds")
    browser.open(f"{proxy.admin}/?route=gemini")
    assert browser.text("#models") == "None matches the filter."


def test_a_page_on_another_site_cannot_read_it(serve):
    proxy = serve()
    for host, metrics in ("rebound.test", 403), ("backstop.svc.cluster.local", 200):
        statuses = [proxy.page(path, {"Host": host}).status for path in ("/", "/calls", "/status", "/metrics")]
        assert statuses == [403, 403, 403, metrics]
