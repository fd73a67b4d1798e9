"""The log, the metrics and the status page."""

import os
import re
import subprocess

from tests.harness.dialects import OPENAI
from tests.harness.proxy import CHAT, ROOT, eventually
from tests.harness.vendor import drop, reply, stream

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def render(url, folder, *options):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    browser = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'chromium'}"]
    browser += ["--no-sandbox"] * (os.geteuid() == 0)
    return subprocess.run([*browser, *options, url], capture_output=True, text=True, check=True, timeout=120).stdout


def test_a_calls_line_tells_each_attempt_and_wait(serve, vendor):
    vendor.play(reply(429, headers={"retry-after-ms": 20}), drop, reply(200, OPENAI.plain))
    proxy = serve()
    answer = proxy.call(CHAT, headers={"traceparent": TRACE, "x-stainless-read-timeout": 30})
    [line] = eventually(lambda: proxy.logged("call"))
    assert [step.get("result") or step["wait"] for step in line["steps"]] == [
        "429",
        "retry_after",
        "dropped",
        "backoff",
        "200",
    ]
    assert (line["id"], line["sdk_timeout"], line["stop_reason"]) == (
        answer.headers["backstop-request-id"],
        "30s",
        "stop",
    )
    assert line["traceparent"] == vendor.seen[2].headers["traceparent"] == TRACE


def test_metrics_count_what_happened(serve, vendor):
    vendor.play(reply(529), drop, reply(200, OPENAI.plain), stream(OPENAI.text), reply(400))
    proxy = serve()
    for headers in [{"Idempotency-Key": "k"}] * 2 + [{}, {"x-server-timeout": 1}]:
        proxy.call(CHAT, headers=headers)
    eventually(lambda: proxy.metric("requests_total", route="openai") == 4)
    assert proxy.metric("retries_total", reason="529") == proxy.metric("retries_total", reason="dropped") == 1
    for name in ("possibly_billed_attempts", "duplicates_saved", "cut_streams", "give_ups", "stop_reasons"):
        assert proxy.metric(name + "_total") == 1, name
    assert proxy.metric("time_to_first_token_seconds_count") == 1

    names = set(re.findall(r"^# TYPE (\w+)", proxy.page("/metrics").body.decode(), re.M))
    documented = (ROOT / "docs/operations.md").read_text()
    assert [name for name in names if f"`{name.removeprefix('backstop_')}`" not in documented] == []
    for file in ("prometheus/alerts.yaml", "grafana/dashboard.json"):
        used = re.findall(r"\b(backstop_\w+?)(?:_bucket|_count)?\b", (ROOT / "deploy" / file).read_text())
        assert set(used) - names == set()


def test_labels_are_bounded(serve, vendor):
    proxy = serve()
    for number in range(100):
        vendor.play(reply(200, {"choices": [{"finish_reason": f"reason{number}"}]}))
        proxy.call(CHAT)
        proxy.call(f"/route{number}")
    text = proxy.page("/metrics").body.decode()
    assert (text.count("backstop_stop_reasons_total{"), "route99" in text) == (65, False)


def test_no_credential_or_body_is_shown_anywhere(serve, vendor):
    vendor.play(reply(500, {"error": {"message": "SECRET answer"}}))
    with serve({"request_headers": {"x-api-key": "SECRET-own"}}) as proxy:
        for path in (CHAT, "/nowhere"):
            proxy.call(
                path + "?key=SECRET", '{"model":"SECRET"}', {"Authorization": "SECRET", "Idempotency-Key": "SECRET"}
            )
        eventually(lambda: proxy.metric("requests_total") == 2)
        assert b"SECRET" not in proxy.page("/").body + proxy.page("/metrics").body
    assert "SECRET" not in proxy.log_file.read_text()


def test_the_status_page_draws_a_timeline_and_keeps_text_as_text(serve, vendor, tmp_path):
    vendor.play(reply(429, headers={"retry-after-ms": 200}), reply())
    proxy = serve()
    proxy.call('/openai/"><img/src=x>')
    eventually(lambda: proxy.metric("requests_total") == 1)
    page = render(proxy.admin, tmp_path, "--dump-dom")
    assert sorted(re.findall(r'class="bar (\w+)"[^>]* title="(\w+)', page)) == [
        ("bad", "429"),
        ("good", "200"),
        ("wait", "retry_after"),
    ]
    assert "&lt;img/src=x&gt;" in page
    assert "<img" not in page
    assert proxy.page("/", {"Host": "rebound.test"}).status == 403
