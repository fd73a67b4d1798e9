"""Bad input gets a clear refusal, and other calls go on."""

import gzip
import itertools
import json
import subprocess

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, BINARY, CHAT, clean_environment, command, eventually, fetch, finish_call
from tests.harness.vendor import raw, reply, stream

POST = b"POST /openai/v1/a HTTP/1.1\r\nConnection: close\r\n"
REQUESTS = {
    "two lengths": (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
    "length and chunks": (POST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
    "gzip framing": (POST + b"Transfer-Encoding: gzip\r\n\r\nGET /openai/b HTTP/1.1\r\n\r\n", 400),
    "bad chunk": (POST + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
    "endless trailer": (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\nA: " + b"a" * 100_000, 400),
    "bare line feed": (POST + b"A: b\nInjected: c\r\n\r\n", 400),
    "nul in a header": (POST + b"A: b\0c\r\n\r\n", 400),
    "tls on a plain port": (b"\x16\x03\x01\x02\x00\x01", 400),
    "dot segments": (b"GET /openai/v1/%2e%2e/%2E./admin HTTP/1.1\r\nConnection: close\r\n\r\n", 400),
    "huge head": (POST + b"A: " + b"a" * 70_000 + b"\r\n\r\n", 431),
    "huge declared body": (POST + b"Content-Length: 99999999999\r\n\r\n", 413),
    "huge chunked body": (POST + b"Transfer-Encoding: chunked\r\n\r\n30000\r\n" + b"a" * 0x30000, 413),
}


@pytest.mark.parametrize("fault", REQUESTS)
def test_a_bad_request_never_reaches_the_vendor(serve, vendor, fault):
    data, status = REQUESTS[fault]
    proxy = serve(limits={"request_body": "100KiB"})
    head, body = proxy.send_raw(data).split(b"\r\n\r\n")
    assert (int(head.split()[1]), vendor.seen) == (status, [])
    assert json.loads(body)["error"]["message"].startswith("Backstop: ")
    assert proxy.call(CHAT).status == 200


@pytest.mark.parametrize(
    "garbage",
    [
        b"\x00\xffnot HTTP\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"HTTP/1.1 200 OK\r\nA: " + b"a" * 300_000,
        b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"HTTP/1.1 101 Unasked\r\n\r\n",
    ],
    ids=range(5),
)
def test_a_garbage_upstream_gives_502(serve, vendor, garbage):
    vendor.play(raw(garbage))
    answer = serve().call(BATCHES)
    assert (answer.status, json.loads(answer.body)["error"]["code"]) == (502, "bad_response")


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_an_endless_event_is_cut(serve, vendor, encoding):
    encode = gzip.compress if encoding == "gzip" else bytes
    pieces = itertools.chain([encode(OPENAI.text[0].encode() + b"data: ")], itertools.repeat(encode(b"a" * (4 << 20))))
    vendor.play(stream(pieces, {"Content-Encoding": encoding}))
    answer = serve().call(CHAT)
    assert (answer.whole, b"too large" in answer.body, len(answer.body) < 1000) == (False, True, True)


def test_a_gzip_bomb_in_an_error_is_relayed_as_it_came(serve, vendor):
    bomb = gzip.compress(b" " * (16 << 20)) * 200
    vendor.play(reply(400, bomb, {"Content-Encoding": "gzip"}))
    assert serve().call(CHAT).body == bomb


def test_a_client_that_never_finishes_its_head_gets_408(serve):
    assert serve().send_raw(b"POST /openai/v1/a HTTP/1.1\r\nA: ").startswith(b"HTTP/1.1 408")


def test_a_client_that_never_finishes_its_body_gets_408(serve):
    assert serve().send_raw(POST + b"Backstop-Timeout: 100ms\r\nContent-Length: 9\r\n\r\na").startswith(b"HTTP/1.1 408")


def test_connections_beyond_the_limit_are_turned_away(serve):
    proxy = serve(limits={"connections": 2})
    with proxy.connect(), proxy.connect():
        assert b"limits.connections" in proxy.call(CHAT).body
    eventually(lambda: proxy.call(CHAT).status == 200)


def test_running_out_of_descriptors_only_delays_new_connections(serve):
    proxy = serve(wrapper=["prlimit", "--nofile=64"])
    established = proxy.begin(CHAT)
    established.getresponse().read()
    crowd = [proxy.connect() for _ in range(80)]
    eventually(lambda: proxy.logged("new connections wait"))
    established.request("POST", CHAT, "{}")
    assert finish_call(established).status == 200
    for client in crowd:
        client.close()
    eventually(lambda: proxy.call(CHAT).status == 200)


def test_a_disk_that_takes_no_more_fails_only_what_needs_it(serve, vendor):
    vendor.play(reply(200, "x" * 100_000))
    proxy = serve(wrapper=["prlimit", "--fsize=500000"])
    keys = itertools.count()
    eventually(lambda: proxy.call(BATCHES, headers={"Idempotency-Key": next(keys)}).status == 503)
    assert proxy.call(BATCHES).status == 200
    assert proxy.call(BATCHES, headers={"Idempotency-Key": 0}).headers["backstop-attempts"] == "0"


def test_a_blocked_stdout_blocks_neither_calls_nor_the_exit(vendor, tmp_path):
    (tmp_path / "policy.yaml").write_text(f"routes: {{openai: {{upstream: '{vendor.url}'}}}}")
    arguments = [
        BINARY,
        "serve",
        "-c",
        tmp_path / "policy.yaml",
        "--listen",
        "127.0.0.1:0",
        "--admin",
        "off",
        "--data-dir",
        tmp_path,
    ]
    with subprocess.Popen(arguments, env=clean_environment(), stdout=subprocess.PIPE, pipesize=4096) as process:
        url = json.loads(process.stdout.readline())["base_url"]
        try:
            assert {fetch(url, "/nowhere").status for _ in range(200)} == {404}
        finally:
            process.terminate()
        assert process.wait(30) == 0


def test_a_policy_file_without_end_is_refused():
    assert "larger than 1MiB" in command("check", "/dev/zero").stderr
