"""HTTP/2 to the upstream, against Node's server and nginx."""

import contextlib
import hashlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.http2 import nginx_front, node_front
from tests.harness.proxy import BATCHES, CHAT, command, eventually, finish_call
from tests.harness.vendor import Vendor, after, drop, hang, raw, reply, stream, tunnel_to


@pytest.fixture
def via_node(serve, vendor, server_pem, cleanup):
    def start(route=None, **options):
        front = cleanup(node_front(server_pem, vendor, **options))
        proxy = serve({"upstream": front.url, "http2": True, **(route or {})})
        proxy.front = front
        return proxy

    return start


@pytest.fixture
def via_nginx(serve, vendor, server_pem, cleanup):
    return serve({"upstream": cleanup(nginx_front(server_pem, vendor.url, 10)).url, "http2": True}, workers=2)


def sessions(vendor):
    return len({seen.headers["x-session"] for seen in vendor.seen})


def test_requests_and_responses_pass_unchanged(via_node, vendor):
    proxy = via_node({"request_headers": {"host": "named.test"}})
    vendor.play(reply(201, b"\0bytes", {"X-Own": "a b"}), reply(200, "12345"), reply(204, ""), reply(200, ""))
    answer = proxy.call("/openai/v1/files?a[]=1", b"\xffbody", {"X-Mixed-Case": "Value"})
    assert (answer.status, answer.body, answer.headers["x-own"]) == (201, b"\0bytes", "a b")
    assert answer.headers.get_all("content-length") == ["6"]
    seen = vendor.seen[0]
    assert (seen.path, seen.body, seen.headers["x-mixed-case"]) == ("/v1/files?a[]=1", b"\xffbody", "Value")
    assert seen.headers["host"] == "named.test"
    assert proxy.call("/openai/x", None, method="HEAD").headers["content-length"] == "5"
    assert [proxy.call("/openai/x", "", method=method).status for method in ("DELETE", "POST")] == [204, 200]
    assert sessions(vendor) == 1


def test_a_burst_shares_as_few_connections_as_the_server_allows(via_node, vendor):
    all_in = threading.Barrier(30)
    vendor.play(lambda exchange: (all_in.wait(30), stream(OPENAI.whole_stream)(exchange)))
    proxy = via_node(settings={"maxConcurrentStreams": 10})
    answers = [finish_call(each) for each in [proxy.begin(CHAT) for _ in range(30)]]
    assert {answer.body for answer in answers} == {"".join(OPENAI.whole_stream).encode()}
    assert sessions(vendor) == proxy.metric("pool_connections_opened_total") == 3


@pytest.mark.parametrize(("wish", "attempts"), [("refuse 1", "1"), ("refuse 4", "2"), ("goaway 1", "1")])
def test_a_side_effect_that_the_server_did_not_take_is_sent_again(via_node, vendor, wish, attempts):
    proxy = via_node()
    proxy.call(CHAT)
    answer = proxy.call(BATCHES, headers={"x-front": wish})
    assert (answer.status, answer.headers["backstop-attempts"], len(vendor.seen)) == (200, attempts, 2)


def test_a_burst_gets_through_a_server_that_takes_one_request_on_each_connection(via_node, vendor):
    proxy = via_node({"retry": {"max_attempts": 1}}, requestsPerSession=1)
    calls = [proxy.begin(BATCHES, str(n)) for n in range(12)]
    assert {finish_call(call).status for call in calls} == {200}
    assert sorted(int(seen.body) for seen in vendor.seen) == list(range(12))


OVER_HTTP1 = b'{"over": "HTTP/1.1"}'


@pytest.mark.parametrize(
    ("wish", "path", "attempts"),
    [("http1 9", BATCHES, "1"), ("refuse 9", BATCHES, "1"), ("calm 9", CHAT, "2"), ("malformed 9", CHAT, "2")],
)
def test_where_http2_is_the_trouble_a_call_goes_over_http1(via_node, wish, path, attempts):
    answer = via_node(allowHTTP1=True).call(path, headers={"x-front": wish})
    assert (answer.status, answer.body, answer.headers["backstop-attempts"]) == (200, OVER_HTTP1, attempts)


def test_a_server_that_allows_no_stream_is_spoken_to_in_http1(via_node):
    assert via_node(allowHTTP1=True, settings={"maxConcurrentStreams": 0}).call(BATCHES).body == OVER_HTTP1


def test_an_overloaded_connection_gets_no_more_streams(via_node):
    proxy = via_node()
    assert b"ENHANCE_YOUR_CALM" in proxy.call(BATCHES, headers={"x-front": "calm 1"}).body
    assert (proxy.call(BATCHES).status, proxy.metric("pool_connections_opened_total")) == (200, 2)


def test_a_space_after_a_headers_value_is_no_error(via_node):
    answer = via_node().call(BATCHES, headers={"x-front": "padded 1"})
    assert (answer.status, answer.headers["x-note"].strip()) == (200, "hello")


@pytest.mark.parametrize("headers", [{"x-front": "crash 1"}, {}])
def test_a_side_effect_whose_stream_or_connection_is_lost_is_not(via_node, vendor, headers):
    vendor.play(drop)
    answer = via_node().call(BATCHES, headers=headers)
    assert (answer.status, answer.headers["backstop-gave-up"]) == (502, "not_repeatable")


@pytest.mark.workers
def test_no_call_is_lost_or_repeated_as_nginx_winds_connections_down(via_nginx, vendor):
    with ThreadPoolExecutor(8) as pool:
        statuses = set(pool.map(lambda n: via_nginx.call(BATCHES, str(n)).status, range(200)))
    assert (statuses, sorted(int(seen.body) for seen in vendor.seen)) == ({200}, list(range(200)))
    assert {seen.headers["x-protocol"] for seen in vendor.seen} == {"HTTP/2.0"}


def test_a_reader_that_stalls_or_leaves_disturbs_no_neighbour(via_node, vendor):
    release, closed, large = threading.Event(), threading.Event(), b"x" * (40 << 20)
    vendor.play(
        stream([*OPENAI.text, release, *OPENAI.ending]),
        reply(200, large, {"Content-Type": "audio/wav"}),
        lambda exchange: (hang(exchange), closed.set()),
        reply(200, OPENAI.plain),
    )
    proxy = via_node()
    talking, stalled = proxy.begin(CHAT).getresponse(), proxy.begin("/openai/file").getresponse()
    with contextlib.closing(proxy.begin(CHAT)):
        eventually(lambda: len(vendor.seen) == 3)
    assert closed.wait(30) and proxy.call(CHAT).status == 200
    release.set()
    assert talking.read().endswith(b"[DONE]\n\n")
    assert proxy.metric("memory_bytes") < 12 << 20
    assert (stalled.read() == large, sessions(vendor)) == (True, 1)


def test_a_large_upload_has_a_connection_of_its_own_if_the_server_speaks_http1(via_nginx, via_node, vendor):
    for size, protocol in [(100 << 10, "HTTP/2.0"), (500 << 10, "HTTP/1.1"), (8 << 20, "HTTP/1.1")]:
        assert via_nginx.call("/openai/v1/files", b"a" * size).status == 200
        assert vendor.seen[-1].headers["x-protocol"] == protocol
    upload = bytes(range(256)) * 40_000
    assert via_node().call("/openai/v1/files", upload).status == 200
    assert vendor.seen[-1].digest == hashlib.sha256(upload).hexdigest()


def test_prompts_that_would_queue_for_one_window_get_more_connections(via_node, vendor):
    proxy = via_node()
    proxy.call(CHAT)
    proxy.front.process.send_signal(signal.SIGSTOP)
    calls = [proxy.begin(CHAT, b"%d" % n * 100_000) for n in range(8)]
    eventually(lambda: proxy.page("/calls").body.count(b'"waits_for":"response"') == 8)
    proxy.front.process.send_signal(signal.SIGCONT)
    assert {finish_call(call).status for call in calls} == {200}
    assert sessions(vendor) > 1


def test_one_broken_handshake_does_not_put_every_upload_on_http2(serve, vendor, server_pem, cleanup):
    front, company = cleanup(nginx_front(server_pem, vendor.url)), cleanup(Vendor())
    company.play(raw(b"HTTP/1.1 200 OK\r\n\r\n"), tunnel_to(front.port))
    proxy = serve({"upstream": front.url, "http2": True}, {"HTTPS_PROXY": company.url})
    assert [proxy.call("/openai/v1/files", b"a" * (2 << 20)).status for _ in range(2)] == [200, 200]
    assert [seen.headers["x-protocol"] for seen in vendor.seen] == ["HTTP/2.0", "HTTP/1.1"]


def test_a_server_without_http2_is_spoken_to_in_http1(serve, vendor):
    proxy = serve({"upstream": vendor.url, "http2": True})
    assert [proxy.call(CHAT).status for _ in range(2)] == [200, 200]
    assert proxy.metric("pool_connections_opened_total") == 1


def test_a_ping_tells_a_dead_connection_from_a_slow_answer(via_node, vendor):
    release = threading.Event()
    vendor.play(after(release, reply()))
    alive, dead = via_node(), via_node()
    slow, lost = alive.begin(BATCHES), dead.begin(BATCHES)
    eventually(lambda: len(vendor.seen) == 2)
    dead.front.process.send_signal(signal.SIGSTOP)
    assert b"answered no PING" in finish_call(lost).body
    release.set()
    assert finish_call(slow).status == 200


def test_a_retry_after_a_timeout_leaves_a_silent_connection(via_node, vendor):
    vendor.play(hang, reply())
    assert via_node({"timeouts": {"attempt": "2s"}}).call(CHAT).status == 200
    assert sessions(vendor) == 2


def test_http2_needs_tls(tmp_path):
    (tmp_path / "p.yaml").write_text("routes: {a: {upstream: 'http://localhost', http2: true}}")
    result = command("check", tmp_path / "p.yaml")
    assert (result.returncode, "needs an https:// upstream" in result.stdout + result.stderr) == (1, True)
