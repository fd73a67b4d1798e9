"""HTTP/2 on the listener."""

import hashlib
import random
import ssl
import threading

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.http2_client import Http2Client
from tests.harness.proxy import CHAT, eventually
from tests.harness.vendor import after, hang, reply, stream

STREAMING = b'{"stream": true}'
WHOLE = "".join(OPENAI.whole_stream).encode()


@pytest.fixture
def connect(cleanup):
    return lambda proxy: Http2Client(cleanup(proxy.connect()))


def test_a_request_arrives_as_over_http_1(serve, vendor, connect):
    client = connect(serve())
    vendor.play(reply(500), reply(200, OPENAI.plain, {"X-Own": "1"}))
    answer = client.call(CHAT + "?a[]=1", headers=[("cookie", "a=1"), ("cookie", "b=2"), ("te", "trailers")])
    assert (answer.end, answer.headers[":status"], answer.headers["x-own"]) == ("whole", "200", "1")
    seen = vendor.seen[1]
    assert (seen.path, seen.body, seen.headers["Cookie"], seen.headers["TE"]) == (
        "/v1/chat/completions?a[]=1",
        b"{}",
        "a=1; b=2",
        None,
    )

    head = client.call("/openai/v1/models", None, method="HEAD")
    assert (head.end, head.body, head.headers["content-length"]) == ("whole", b"", str(len(answer.body)))
    assert "Content-Length" not in vendor.seen[2].headers


def test_under_tls_it_is_chosen_by_alpn(serve, server_pem, ca_file, cleanup):
    proxy = serve(tls={"cert_file": str(server_pem), "key_file": str(server_pem)})
    context = ssl.create_default_context(cafile=ca_file)
    context.set_alpn_protocols(["http/1.1", "h2"])
    secured = cleanup(context.wrap_socket(proxy.connect(), server_hostname="localhost"))
    assert secured.selected_alpn_protocol() == "h2"
    assert Http2Client(secured).call(CHAT).body == b"{}"


@pytest.mark.parametrize("declared", [True, False])
def test_large_bodies_pass_both_ways(serve, vendor, connect, declared):
    body = random.Random(1).randbytes(5 << 20)
    vendor.play(reply(200, body, {"Content-Type": "audio/wav"}))
    headers = [("expect", "100-continue"), *[("content-length", str(len(body)))] * declared]
    answer = connect(serve()).call("/openai/v1/files", body, headers)
    assert (answer.interim, answer.body == body, vendor.seen[0].digest) == (
        ["100"],
        True,
        hashlib.sha256(body).hexdigest(),
    )


def test_a_cut_a_reset_and_a_stalled_reader_each_end_only_their_own_stream(serve, vendor, connect):
    proxy, goes_on = serve(), threading.Event()
    client = connect(proxy)
    begun = OPENAI.preamble + OPENAI.text
    steps = {
        "cut": stream(begun),
        "leaves": stream(begun, then=hang),
        "stalls": reply(200, bytes(4 << 20), {"Content-Type": "audio/wav"}),
        "stays": stream([*begun, goes_on, *OPENAI.ending]),
    }
    vendor.play(lambda exchange: steps[exchange.headers["x-step"]](exchange))
    cut, leaves, stalls, stays = (client.begin(CHAT, STREAMING, [("x-step", name)]) for name in steps)
    client.unread.add(stalls)
    client.until(lambda: client.replies[leaves].body and client.replies[stalls].body)
    client.h2.reset_stream(leaves)
    client.flush()
    assert (client.finish(cut).end, b"connection lost" in client.replies[cut].body) == ("reset", True)
    eventually(lambda: any(line.get("client_left") for line in proxy.logged("call")))
    goes_on.set()
    assert (client.finish(stays).end, client.replies[stays].body) == ("whole", WHOLE)
    assert client.replies[stalls].end is None


def test_a_closed_connection_ends_its_calls(serve, vendor, connect):
    proxy = serve()
    client = connect(proxy)
    vendor.play(hang)
    for _ in range(3):
        client.begin(CHAT)
    eventually(lambda: len(vendor.seen) == 3)
    client.socket.close()
    eventually(lambda: [line["status"] for line in proxy.logged("call")] == [499] * 3)
    eventually(lambda: proxy.metric("client_connections") == 0)


def test_a_request_past_a_limit_is_refused_and_the_connection_goes_on(serve, vendor, connect):
    client = connect(serve(limits={"request_body": "100KiB", "request_header_size": "4KiB"}))
    statuses = [
        client.call(CHAT, headers=[("x-long", "a" * 5000)]),
        client.call(CHAT, bytes(300_000)),
        client.finish(client.open(CHAT, [("content-length", "999999999")])),
        client.call(CHAT),
    ]
    assert [each.headers[":status"] for each in statuses] == ["431", "413", "413", "200"]
    assert len(vendor.seen) == 1


@pytest.mark.parametrize(
    "fault", [("x-bad", "a\r\nx-evil: 1"), ("content-length", "9"), ("transfer-encoding", "chunked")]
)
def test_a_malformed_request_is_never_sent(serve, vendor, connect, fault):
    client = connect(serve())
    client.h2.config.normalize_outbound_headers = False
    assert client.call(CHAT, headers=[fault]).end == "reset"
    assert client.call(CHAT).body == b"{}"
    assert len(vendor.seen) == 1


def test_a_stream_past_the_limit_is_refused(serve, connect):
    client = connect(serve())
    streams = [client.open(CHAT) for _ in range(257)]
    client.until(lambda: client.replies[streams[-1]].end)
    assert [each for each in streams if client.replies[each].end] == streams[-1:]


def test_a_flood_of_resets_ends_the_connection_and_reaches_no_vendor(serve, vendor, connect):
    proxy = serve()
    client = connect(proxy)
    for _ in range(5000):
        client.h2.reset_stream(client.open(CHAT))
    client.until(lambda: client.goaway)
    client.socket.sendall(bytes(1 << 22))  # a reset in place of reading this could have destroyed the GOAWAY
    assert client.goaway.error_code != 0
    assert (connect(proxy).call(CHAT).body, len(vendor.seen)) == (b"{}", 1)


def test_a_call_under_way_finishes_in_a_drain(serve, vendor, connect):
    proxy, answers = serve(shutdown={"drain": "30s"}), threading.Event()
    vendor.play(after(answers, stream(OPENAI.whole_stream)))
    client = connect(proxy)
    under_way = client.begin(CHAT, STREAMING)
    eventually(lambda: vendor.seen)
    proxy.process.terminate()
    eventually(lambda: proxy.logged("shutting down"))
    answers.set()
    assert (client.finish(under_way).body, proxy.process.wait(30)) == (WHOLE, 0)
