"""Spans, decoded by OpenTelemetry's own protobuf classes."""

import time

import pytest
from opentelemetry.propagate import inject
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.trace import TracerProvider

from tests.harness.dialects import ANTHROPIC
from tests.harness.proxy import CHAT, eventually
from tests.harness.vendor import Vendor, hang, reply, stream

UNSAMPLED = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00"


@pytest.fixture
def collector(cleanup):
    return cleanup(Vendor())


@pytest.fixture
def traced(serve, collector):
    def start(**variables):
        usual = {"EXPORTER_OTLP_ENDPOINT": collector.url, "BSP_SCHEDULE_DELAY": "10"}
        return serve(variables={f"OTEL_{name}": value for name, value in (usual | variables).items()}, workers=2)

    return start


def batches(collector):
    return [ExportTraceServiceRequest.FromString(seen.body).resource_spans[0] for seen in collector.seen]


def spans(collector):
    return [span for batch in batches(collector) for span in batch.scope_spans[0].spans]


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def attributes(message):
    return {each.key: plain(each.value) for each in message.attributes}


@pytest.mark.workers
def test_each_attempt_is_a_span_in_the_trace_that_the_sdk_began(traced, vendor, collector):
    refusal = {"error": {"type": "rate_limit_error", "message": "SECRET"}}
    vendor.play(reply(429, refusal, {"retry-after-ms": 20, "request-id": "req_1"}), stream(ANTHROPIC.whole_stream))
    proxy = traced(SERVICE_NAME="shop", RESOURCE_ATTRIBUTES="team=a%20b", EXPORTER_OTLP_HEADERS="x-token=a%3Db")
    headers = {"x-api-key": "SECRET"}
    with TracerProvider().get_tracer("test").start_as_current_span("checkout") as own:
        inject(headers)
        proxy.call("/anthropic/v1/messages?key=SECRET", '{"model":"m","system":"SECRET"}', headers)
    call, refused, answered = eventually(lambda: spans(collector))

    assert {int.from_bytes(span.trace_id) for span in spans(collector)} == {own.context.trace_id}
    assert int.from_bytes(call.parent_span_id) == own.context.span_id
    assert refused.parent_span_id == answered.parent_span_id == call.span_id
    assert [seen.headers["traceparent"] for seen in vendor.seen] == [
        f"00-{span.trace_id.hex()}-{span.span_id.hex()}{headers['traceparent'][-3:]}" for span in (refused, answered)
    ]
    assert own.start_time <= call.start_time_unix_nano <= refused.end_time_unix_nano < answered.start_time_unix_nano
    assert (call.name, call.kind, call.status.code) == ("POST /anthropic", call.SPAN_KIND_SERVER, 0)
    assert attributes(call.events[0])["backstop.wait.reason"] == "retry_after"
    assert (refused.status.code, attributes(refused)["error.type"]) == (2, "rate_limit_error")
    assert (answered.name, answered.kind) == ("chat m", call.SPAN_KIND_CLIENT)
    assert attributes(answered) == {
        "http.request.method": "POST",
        "http.request.resend_count": 1,
        "http.response.status_code": 200,
        "server.address": "localhost",
        "server.port": vendor.server_port,
        "url.full": vendor.url + "/v1/messages",
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 1,
        "gen_ai.usage.output_tokens": 2,
        "gen_ai.response.finish_reasons": ["end_turn"],
        "backstop.attempt.role": "retry",
    }
    resource = attributes(batches(collector)[0].resource)
    assert (resource["service.name"], resource["team"]) == ("shop", "a b")
    [export] = collector.seen
    assert (export.path, export.headers["x-token"], b"SECRET" in export.body) == ("/v1/traces", "a=b", False)


def test_the_callers_decision_holds_and_the_last_spans_leave_at_shutdown(traced, vendor, collector):
    sampled = UNSAMPLED[:-1] + "1"
    own_path = {"EXPORTER_OTLP_TRACES_ENDPOINT": collector.url + "/own", "BSP_SCHEDULE_DELAY": "600000"}
    with traced(TRACES_SAMPLER="parentbased_always_off", **own_path) as proxy:
        signed = {"traceparent": sampled, "Authorization": "AWS4-HMAC-SHA256 SignedHeaders=host;traceparent"}
        for headers in ({"traceparent": UNSAMPLED}, {}, signed):
            proxy.call(CHAT, headers=headers)
    assert [seen.headers["traceparent"] for seen in vendor.seen] == [UNSAMPLED, None, sampled]
    assert (len(spans(collector)), collector.seen[0].path) == (2, "/own")


def test_a_call_with_no_trace_begins_one_and_a_busy_collector_is_asked_again(traced, collector):
    collector.play(reply(503), reply())
    proxy = traced()
    proxy.call(CHAT, b'{"model":"\xff' + b"m" * 300 + b'"}', {"traceparent": "junk"})
    eventually(lambda: proxy.metric("spans_exported_total") == 2)
    call = spans(collector)[0]
    assert (call.parent_span_id, call.trace_id.hex()) == (b"", eventually(lambda: proxy.logged("call"))[0]["trace_id"])


@pytest.mark.workers
def test_spans_that_a_hung_collector_leaves_waiting_are_dropped_and_counted(traced, collector):
    collector.play(hang)
    proxy = traced(EXPORTER_OTLP_TIMEOUT="600000")
    requests = b"GET /%s HTTP/1.1\r\n\r\n" % (b"x" * 250) * 200 + b"GET / HTTP/1.0\r\n\r\n"
    eventually(lambda: proxy.send_raw(requests) and proxy.metric("spans_dropped_total"), 120)
    assert (len(collector.seen), proxy.call(CHAT).status) == (1, 200)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("EXPORTER_OTLP_ENDPOINT", "localhost:4317"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_named_and_stops_no_call(traced, name, value):
    proxy = traced(**{name: value})
    [warning] = proxy.logged("no traces")
    assert name.split("_")[-1] in warning["error"] and "SECRET" not in warning["error"]
    assert proxy.call(CHAT).status == 200


@pytest.mark.parametrize(
    ("name", "value", "warnings"),
    [
        ("EXPORTER_OTLP_HEADERS", "a=SECRET%0d%0ab: c,a b=SECRET", 2),
        ("RESOURCE_ATTRIBUTES", "SECRET,a%20b=c d", 1),
        ("TRACES_SAMPLER", "xray", 1),
        ("BSP_SCHEDULE_DELAY", "soon", 1),
        ("BSP_SCHEDULE_DELAY", "0", 0),
        ("EXPORTER_OTLP_TIMEOUT", "0", 0),
        ("EXPORTER_OTLP_CLIENT_KEY", "/no/such/file", 0),
        ("TRACES_EXPORTER", "console, OTLP", 0),
    ],
)
def test_any_other_value_leaves_tracing_on(traced, name, value, warnings):
    proxy = traced(**{name: value})
    proxy.call(CHAT)
    eventually(lambda: proxy.metric("spans_exported_total") == 2)
    assert len(proxy.logged("ignoring")) == warnings and "SECRET" not in proxy.log_file.read_text()


def test_the_collectors_url_is_used_as_it_is_and_its_secrets_are_not_shown(traced, collector):
    proxy = traced(EXPORTER_OTLP_TRACES_ENDPOINT=collector.url.replace("//", "//a:SECRET@") + "/in/?key=SECRET")
    proxy.call(CHAT)
    [export] = eventually(lambda: collector.seen)
    assert (export.path, export.headers["authorization"]) == ("/in/?key=SECRET", "Basic YTpTRUNSRVQ=")
    assert "SECRET" not in proxy.log_file.read_text()


def test_a_client_certificate_may_hold_its_key_and_a_wrong_key_is_named(
    traced, vendor, server_pem, ca_file, authority, tmp_path
):
    variables = {"ENDPOINT": vendor.url, "CERTIFICATE": ca_file, "CLIENT_CERTIFICATE": str(server_pem)}
    variables = {f"EXPORTER_OTLP_{name}": value for name, value in variables.items()}
    proxy = traced(**variables)
    proxy.call(CHAT)
    eventually(lambda: proxy.metric("spans_exported_total") == 2)
    authority.issue_cert("other").private_key_pem.write_to_path(tmp_path / "other.pem")
    proxy = traced(**variables, EXPORTER_OTLP_CLIENT_KEY=str(tmp_path / "other.pem"))
    assert "CLIENT_KEY" in proxy.logged("no traces")[0]["error"] and proxy.call(CHAT).status == 200


def test_retry_after_is_obeyed_and_rejected_spans_count_as_dropped(traced, collector):
    partly = ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString()
    collector.play(reply(429, headers={"Retry-After": 1}), reply(body=partly))
    proxy = traced()
    began = time.monotonic()
    proxy.call(CHAT)
    eventually(lambda: proxy.metric("spans_dropped_total") == 1)
    assert (proxy.metric("spans_exported_total"), time.monotonic() - began >= 1) == (1, True)
