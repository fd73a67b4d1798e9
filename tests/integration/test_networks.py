"""Certificates, company proxies and secrets."""

import base64
import ssl

import pytest
import trustme

from tests.harness.proxy import CHAT, eventually, free_port
from tests.harness.vendor import Vendor, reply, tunnel_to


def test_an_unknown_authority_is_refused_without_a_retry(serve, vendor):
    answer = serve({"ca_file": None}).call(CHAT)
    assert (answer.status, answer.headers["backstop-attempts"], vendor.seen) == (502, "1", [])
    assert b"ca_file" in answer.body


def test_a_trusted_certificate_for_another_host_is_refused(serve, vendor):
    assert b"mismatch" in serve({"upstream": vendor.url.replace("localhost", "127.0.0.1")}).call(CHAT).body


def test_ssl_cert_file_is_trusted(serve, ca_file):
    assert serve({"ca_file": None}, {"SSL_CERT_FILE": ca_file}).call(CHAT).status == 200


def test_an_unreachable_upstream_is_retried_even_for_a_side_effect(serve):
    answer = serve({"upstream": f"http://127.0.0.1:{free_port()}"}).call("/openai/v1/batches")
    assert (answer.status, answer.headers["backstop-attempts"]) == (502, "5")


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("", 1), ("example.test,localhost", 0)])
def test_https_proxy_gets_a_connect_with_credentials(serve, vendor, cleanup, no_proxy, tunnels):
    company = cleanup(Vendor())
    company.play(tunnel_to(vendor.server_port))
    proxy = serve(variables={"HTTPS_PROXY": company.url.replace("//", "//ann:p%40ss@"), "NO_PROXY": no_proxy})
    assert proxy.call(CHAT).status == 200
    expected = ("CONNECT", f"localhost:{vendor.server_port}", "Basic " + base64.b64encode(b"ann:p@ss").decode())
    assert [(s.method, s.path, s.headers["proxy-authorization"]) for s in company.seen] == [expected] * tunnels
    assert "proxy-authorization" not in vendor.seen[0].headers


def test_a_company_proxys_refusal_is_explained(serve, cleanup):
    company = cleanup(Vendor())
    company.play(reply(407))
    assert b"status 407" in serve(variables={"HTTPS_PROXY": company.url}).call(CHAT).body


def test_a_secret_file_is_read_and_followed(serve, vendor, tmp_path):
    secret = tmp_path / "key"
    secret.write_text("one\n")
    proxy = serve({"request_headers": {"x-api-key": f"${{file:{secret}}}"}})
    proxy.call(CHAT)
    secret.write_text("two\n")
    eventually(lambda: proxy.logged("reloaded the policy"))
    proxy.call(CHAT)
    assert [seen.headers["x-api-key"] for seen in vendor.seen] == ["one", "two"]


def test_the_listeners_certificate_is_replaced_live(serve, authority, ca_file, tmp_path):
    pem = tmp_path / "listener.pem"
    authority.issue_cert("other.test").private_key_and_cert_chain_pem.write_to_path(pem)
    proxy = serve(tls={"cert_file": str(pem), "key_file": str(pem)})
    trust = ssl.create_default_context(cafile=ca_file)
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.call(CHAT, tls=trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    eventually(lambda: proxy.logged("reloaded the policy"))
    assert proxy.call(CHAT, tls=trust).status == 200


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_refused_client_certificate_leaves_the_key_free(serve, vendor, authority, tmp_path, version):
    context = vendor.socket.context
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, version
    authority.configure_trust(context)

    def call_with(issuer):
        route = {}
        if issuer:
            issuer.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
            route = dict.fromkeys(["cert_file", "key_file"], str(tmp_path / "client.pem"))
        return serve(route, data_dir=str(tmp_path / "data")).call("/openai/x", headers={"Idempotency-Key": "k"})

    for refused in (call_with(None), call_with(trustme.CA())):
        assert (refused.status, refused.headers["idempotent-replayed"], b"cert_file" in refused.body) == (
            502,
            None,
            True,
        )
    assert call_with(authority).status == 200
