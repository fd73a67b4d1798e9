"""An ingress in front of the proxy, and gateways with habits of their own behind it."""

import ssl
import subprocess
import time

import openai
import pytest

from tests.harness.dialects import OPENAI
from tests.harness.http2 import running
from tests.harness.proxy import BATCHES, CHAT, accepts, eventually, free_port
from tests.harness.vendor import as_bytes, raw, reply, stream

RENEGOTIATING_SERVER = """
const [pem, ca] = process.argv.slice(1).map((file) => require("fs").readFileSync(file));
const server = require("https").createServer({ key: pem, cert: pem, ca, maxVersion: "TLSv1.2" }, (request, response) =>
  request.resume().on("end", () =>
    request.socket.renegotiate({ requestCert: true }, () => response.end(`${request.socket.authorized}`))));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@pytest.mark.parametrize("settings", ["", "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;"])
def test_behind_nginx_keep_alives_pass_with_no_102(serve, vendor, cleanup, tmp_path, settings):
    def slowly(exchange):
        for piece in [b"\n"] * 6 + [as_bytes(OPENAI.plain), b""]:
            exchange.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            time.sleep(0.4)

    vendor.play(stream([], {"Content-Type": "application/json"}, then=slowly))
    port, proxy = free_port(), serve()
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{ access_log off; {folders}
          server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {proxy.url}; {settings} }} }} }}""")
    cleanup(running(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]))
    eventually(lambda: accepts(port))
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/openai/v1", api_key="k", timeout=5, max_retries=0)
    assert client.chat.completions.create(model="m", messages=[]).choices[0].message.content == "Hello"


@pytest.mark.parametrize(
    ("headers", "origin"),
    [
        ({"Host": "llm.internal", "X-Forwarded-Proto": "https, http"}, "https://llm.internal"),
        ({"X-Forwarded-Proto": "https", "X-Forwarded-Host": "llm.internal:8443"}, "https://llm.internal:8443"),
        ({"Forwarded": 'for=1.2.3.4;Proto=https;host="llm.internal", proto=http'}, "https://llm.internal"),
        ({"Host": "llm.internal", "X-Forwarded-Proto": "ftp", "X-Forwarded-Host": "a/b"}, "http://llm.internal"),
    ],
)
def test_a_url_leads_back_the_way_that_the_client_came(serve, vendor, headers, origin):
    vendor.play(reply(headers={"x-goog-upload-url": vendor.url + "/upload?id=1"}))
    assert (
        serve().call("/gemini/upload", headers=headers).headers["x-goog-upload-url"] == origin + "/gemini/upload?id=1"
    )


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 OK\r\nA \t: b c\r\nContent-Length : 2\r\n\r\n{}",
        b"HTTP/1.1 200 OK\r\nA: b c\r\nContent-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nA: b c\r\n" + b"Transfer-Encoding: chunked\r\n" * 2 + b"\r\n2\r\n{}\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nA: b\0c\r\nTransfer-Encoding: identity\r\nContent-Length: 2\r\n\r\n{}",
        b"HTTP/1.1 200 OK\nA: b c\nContent-Length: 2\n\n{}",
        b"HTTP/1.1 200 OK\r\nA: b\rc\nContent-Length: 2\n\r\n{}",
    ],
    ids=range(6),
)
def test_a_loose_answer_is_mended_and_relayed(serve, vendor, answer):
    vendor.play(raw(answer))
    got = serve().call(BATCHES)
    assert (got.status, got.headers["a"], got.body, len(vendor.seen)) == (200, "b c", b"{}", 1)


def test_no_connection_is_used_past_its_keep_alive_timeout(serve, vendor):
    proxy = serve()
    for keep_alive in "timeout=60, max=100", "max=100, Timeout=0", "":
        vendor.steps = [reply(headers={"Keep-Alive": keep_alive})]
        proxy.call(BATCHES)
    first, second, third = (seen.client_port for seen in vendor.seen)
    assert first == second != third


def test_only_codings_that_we_can_read_are_asked_for_where_errors_are_read(serve, vendor):
    for route, accepted in ({}, "br, gzip;q=0.5, zstd, *"), ({}, "br"), ({"vendor": "generic"}, "br"):
        serve(route).call(BATCHES, headers={"Accept-Encoding": accepted})
    assert [seen.headers["accept-encoding"] for seen in vendor.seen] == ["gzip;q=0.5", "identity", "br"]


@pytest.fixture
def certified(authority, tmp_path):
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    return dict.fromkeys(["cert_file", "key_file"], str(tmp_path / "client.pem"))


def test_a_certificate_is_given_after_a_handshake_of_tls_1_3(serve, vendor, authority, certified):
    context = vendor.socket.context
    context.verify_mode, context.post_handshake_auth = ssl.CERT_REQUIRED, True
    authority.configure_trust(context)

    def ask_for_certificate(exchange):
        peer = exchange.connection
        peer.verify_client_post_handshake()
        peer.do_handshake()
        peer.settimeout(0.05)
        eventually(lambda: has_certificate(peer))
        reply()(exchange)

    def has_certificate(peer):
        try:
            peer.recv(1)
        except TimeoutError:
            return peer.getpeercert()

    vendor.play(ask_for_certificate)
    assert serve(certified).call(CHAT).headers["backstop-attempts"] == "1"


def test_a_certificate_is_given_in_a_second_handshake_of_tls_1_2(serve, cleanup, server_pem, ca_file, certified):
    server = cleanup(running(["node", "-e", RENEGOTIATING_SERVER, server_pem, ca_file], stdout=subprocess.PIPE))
    port = int(server.stdout.readline())
    assert serve({"upstream": f"https://localhost:{port}", **certified}).call(BATCHES).body == b"true"
