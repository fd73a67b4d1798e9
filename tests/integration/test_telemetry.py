"""The log and the metrics."""

import contextlib
import json
import re

from tests.harness.dialects import ANTHROPIC, OPENAI
from tests.harness.proxy import CHAT, ROOT, eventually
from tests.harness.vendor import drop, hang, reply, stream

USAGE = {"usage": {"prompt_tokens": 1}}
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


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


def test_a_wait_follows_the_attempt_before_it_though_that_took_no_time(serve):
    proxy = serve({"faults": {"rate": 1, "kinds": ["error"]}, "retry": {"max_attempts": 2}})
    proxy.call(CHAT)
    [line] = eventually(lambda: proxy.logged("call"))
    assert [step.get("result") or step["wait"] for step in line["steps"]] == ["500", "backoff", "500"]


def test_metrics_count_what_happened(serve, vendor):
    vendor.play(reply(529), drop, reply(200, OPENAI.plain | USAGE), stream(OPENAI.text), reply(400))
    proxy = serve({"spend": {"calls": 9}}, prices={"*": {"input": 1, "output": 1}})
    for headers in [{"Idempotency-Key": "k"}] * 2 + [{}, {"x-server-timeout": 1}]:
        proxy.call(CHAT, headers=headers)
    eventually(lambda: proxy.metric("requests_total", route="openai") == 4)
    assert proxy.metric("retries_total", reason="529") == proxy.metric("retries_total", reason="dropped") == 1
    for name in ("possibly_billed_attempts", "duplicates_saved", "cut_streams", "give_ups", "stop_reasons"):
        assert proxy.metric(name + "_total") == 1, name
    assert proxy.metric("time_to_first_token_seconds_count") == 1

    names = set(re.findall(r"^# TYPE (\w+)", proxy.page("/metrics").body.decode(), re.M))
    documented = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in names if f"`{name.removeprefix('backstop_')}`" not in documented] == []
    for file in ("prometheus/alerts.yaml", "grafana/dashboard.json"):
        used = re.findall(r"\b(backstop_\w+?)(?:_bucket|_count)?\b", (ROOT / "deploy" / file).read_text())
        assert set(used) - names == set()


def test_labels_are_bounded(serve, vendor):
    proxy = serve()
    for number in range(100):
        vendor.play(reply(200, {"choices": [{"finish_reason": f"reason{number}"}], **USAGE}))
        proxy.call(CHAT, json.dumps({"model": f"model{number}"}))
        proxy.call(f"/route{number}")
    text = proxy.page("/metrics").body.decode()
    assert (text.count("backstop_stop_reasons_total{"), "route99" in text) == (65, False)
    assert text.count("backstop_tokens_total{") == 65 * 3


def test_no_credential_or_body_is_shown_anywhere(serve, vendor):
    vendor.play(reply(500, {"error": {"message": "SECRET answer"}}))
    with serve({"request_headers": {"x-api-key": "SECRET-own"}}, log={"level": "debug"}) as proxy:
        for path in (CHAT, "/nowhere"):
            proxy.call(
                path + "?key=SECRET", '{"input":"SECRET"}', {"Authorization": "SECRET", "Idempotency-Key": "SECRET"}
            )
        eventually(lambda: proxy.metric("requests_total") == 2)
        assert b"SECRET" not in b"".join(proxy.page(path).body for path in ("/calls", "/status", "/metrics"))
    assert "SECRET" not in proxy.log_file.read_text()


def test_a_line_and_the_metrics_say_what_a_call_cost(serve, vendor):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7}
    vendor.play(
        stream(ANTHROPIC.preamble + [ANTHROPIC.overloaded], {"request-id": "req_1"}),
        reply(200, {**ANTHROPIC.plain, "usage": usage}, {"request-id": "req_2"}),
    )
    proxy = serve({"fallbacks": [{"model": "small"}]})
    for _ in range(2):
        proxy.call("/anthropic/v1/messages", '{"model":"large"}', {"Idempotency-Key": "k"})
    eventually(lambda: len(proxy.logged("call")) == 2)
    replay, first = sorted(proxy.logged("call"), key=lambda line: line["attempts"])
    assert (first["model"], first["requested_model"], first["vendor_request_id"]) == ("small", "large", "req_2")
    assert [first[f"{kind}_tokens"] for kind in ("input", "cached", "output", "wasted_input")] == [101, 90, 8, 1]
    assert (first["steps"][0]["code"], first["steps"][0]["vendor_request_id"]) == ("overloaded_error", "req_1")
    assert (replay["saved_input_tokens"], replay.get("input_tokens")) == (100, None)
    assert proxy.metric("tokens_total", model="small", kind="output") == 7
    assert proxy.metric("saved_tokens_total", kind="output") == 7
    assert proxy.metric("wasted_tokens_total", model="large", kind="input") == 1
    assert proxy.metric("model_attempts_total", model="large", failed="true") == 1


def test_the_debug_level_tells_of_a_call_while_it_runs(serve, vendor, cleanup):
    vendor.play(reply(429, headers={"retry-after-ms": 5, "x-ratelimit-remaining-requests": 0}), hang)
    proxy = serve(log={"level": "debug"})
    cleanup(contextlib.closing(proxy.begin(CHAT, '{"model":"m"}')))
    eventually(lambda: [line.get("attempt") for line in proxy.logged("waiting")][-1:] == [2])
    [request], [attempt] = proxy.logged("request"), proxy.logged("attempt")
    assert (request["model"], request["repeatable"], request["attempt_timeout"]) == ("m", True, "10m")
    assert (attempt["verdict"], attempt["retry_after"]) == ("refused", "5ms")
    assert attempt["rate_limits"] == "x-ratelimit-remaining-requests: 0"
    assert "retry_after" in [line["for"] for line in proxy.logged("waiting")]


def test_a_secret_in_a_path_is_shown_nowhere(serve, vendor):
    secret = "q7Zk2Lw9Xv4Tb8Nc1Rm6Hd3P"
    route = {"upstream": f"{vendor.url}/{secret}", "fallbacks": [{"model": "m"}]}
    proxy = serve({**route, "rules": [{"match": {"path": f"/{secret}"}, "patience": "1s"}]}, log={"level": "debug"})
    answer = proxy.call(f"/openai/{secret}")
    assert eventually(lambda: proxy.logged("call"))[-1]["path"] == "/q7Zk..."
    pages = b"".join(proxy.page(path).body for path in ("/calls", "/status", "/metrics")).decode()
    assert vendor.seen[0].path == f"/{secret}/{secret}"
    assert secret not in proxy.log_file.read_text() + pages + str(answer.headers)
