"""Bytes pass unchanged, whatever shape a call has."""

import hashlib
import threading

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, eventually, finish_call
from tests.harness.vendor import drop, hang, raw, reply, stream


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PURGE"])
def test_any_method_query_and_body_pass(serve, vendor, method):
    vendor.play(reply(201, b"\xff\x00", {"x-request-id": "r"}))
    headers = {"X-Kept": "1", "Connection": "x-hop", "X-Hop": "1", "Backstop-Timeout": "1m"}
    answer = serve({"upstream": vendor.url + "/base"}).call("/openai/a%2Fb?x[]=1&y=%20", b"\x00\xfe", headers, method)
    assert (answer.status, answer.body, answer.headers["x-request-id"]) == (201, b"\xff\x00", "r")
    [seen] = vendor.seen
    assert (seen.method, seen.path, seen.body) == (method, "/base/a%2Fb?x[]=1&y=%20", b"\x00\xfe")
    assert {name.lower() for name in seen.headers} == {"host", "accept-encoding", "content-length", "x-kept"}


def test_bodiless_answers_keep_the_connection_in_step(serve, vendor):
    vendor.play(reply(200, "12345"), lambda exchange: exchange.send_head(204, {}), reply(200, "last"))
    answers = serve().send_raw(
        b"HEAD /openai/a HTTP/1.1\r\n\r\nDELETE /openai/a HTTP/1.1\r\n\r\n"
        b"GET /openai/a HTTP/1.1\r\nConnection: close\r\n\r\n"
    )
    head, no_content, _, last_body = answers.split(b"\r\n\r\n")
    assert b"Content-Length: 5" in head
    assert no_content.startswith(b"HTTP/1.1 204")
    assert last_body == b"last"
    assert len({seen.client_port for seen in vendor.seen}) == 1


def test_expect_is_answered_and_a_chunked_body_is_joined(serve, vendor):
    with serve().connect() as client:
        client.sendall(b"POST /openai/a HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n")
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b"2\r\nab\r\n1\r\nc\r\n0\r\nAuthorization: smuggled\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert vendor.seen[0].body == b"abc"
    assert "authorization" not in vendor.seen[0].headers


def test_a_spooled_upload_is_retried_whole_and_leaves_no_file(serve, vendor):
    vendor.play(reply(429), reply(200))
    body = bytes(range(256)) * 80_000
    proxy = serve(store="memory")
    assert proxy.call("/openai/v1/files", body).status == 200
    assert [seen.digest for seen in vendor.seen] == [hashlib.sha256(body).hexdigest()] * 2
    assert not list((proxy.file.parent / "data").iterdir())


def test_an_answer_too_large_to_hold_is_relayed(serve, vendor):
    vendor.play(reply(200, b"x" * 30_000_000))
    assert serve().call(CHAT).body == b"x" * 30_000_000


def test_an_event_arrives_before_the_next_is_sent(serve, vendor):
    rest = threading.Event()
    vendor.play(stream([OPENAI.text[0], rest, *OPENAI.ending]))
    response = serve().begin(CHAT).getresponse()
    assert response.read(len(OPENAI.text[0])).decode() == OPENAI.text[0]
    rest.set()
    assert response.read().decode() == "".join(OPENAI.ending)


def test_a_generic_stream_that_is_cut_is_aborted(serve, vendor):
    vendor.play(stream(["audio"], {"Content-Type": "audio/mpeg"}, then=drop))
    answer = serve().call("/openai/v1/audio/speech")
    assert (answer.body, answer.whole) == (b"audio", False)


def test_json_that_ends_early_with_its_connection_is_retried(serve, vendor):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
    vendor.play(raw(head + b'{"choi'), raw(head + b'{"choices":[]}'))
    assert serve().call(CHAT).body == b'{"choices":[]}'


def test_a_client_that_leaves_closes_its_upstream_connection(serve, vendor):
    closed = threading.Event()
    vendor.play(lambda exchange: (hang(exchange), closed.set()))
    client = serve().begin(CHAT)
    eventually(lambda: vendor.seen)
    client.close()
    assert closed.wait(30)


def test_a_pooled_connection_that_died_is_noticed_and_its_session_resumed(serve, vendor):
    vendor.play(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"))
    proxy = serve()
    proxy.call(BATCHES)
    eventually(lambda: proxy.metric("pool_connections") == 0)
    assert proxy.call(BATCHES).headers["backstop-attempts"] == "1"
    assert [seen.resumed_tls for seen in vendor.seen] == [False, True]


def test_connections_that_the_upstream_has_forgotten_cost_one_attempt_in_all(serve, vendor):
    proxy, all_in = serve(), threading.Barrier(8)
    vendor.play(lambda exchange: (all_in.wait(30), reply()(exchange)))
    for call in [proxy.begin(CHAT) for _ in range(8)]:
        finish_call(call)
    forgotten = {seen.client_port for seen in vendor.seen}
    vendor.play(lambda exchange: (drop if exchange.seen.client_port in forgotten else reply())(exchange))
    assert [proxy.call(CHAT).headers["backstop-attempts"] for _ in range(3)] == ["2", "1", "1"]
