"""Certificates, company proxies and secrets."""

import base64
import re
import ssl
import sys

import pytest
import trustme

from tests.harness.proxy import CHAT, command, eventually, free_port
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


@pytest.mark.parametrize(("status", "attempts"), [(407, 1), (403, 1), (502, 5)])
def test_a_company_proxys_refusal_is_explained_and_retried_only_if_it_may_pass(serve, cleanup, status, attempts):
    company = cleanup(Vendor())
    company.play(reply(status))
    answer = serve(variables={"all_proxy": company.url}).call(CHAT)
    assert re.search(rb"in ALL_PROXY .* status %d" % status, answer.body) and len(company.seen) == attempts


def test_a_kind_of_proxy_that_cannot_be_used_is_named_and_left_out(serve, vendor, cleanup):
    company = cleanup(Vendor())
    company.play(tunnel_to(vendor.server_port))
    proxy = serve(variables={"HTTPS_PROXY": "socks5://ann:SECRET@127.0.0.1:9", "ALL_PROXY": company.url})
    assert (proxy.call(CHAT).status, len(company.seen)) == (200, 1)
    assert proxy.logged("only http://")[0]["variable"] == "HTTPS_PROXY" and "SECRET" not in proxy.log_file.read_text()


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"])
def test_run_trusts_the_roots_that_its_command_would(vendor, ca_file, tmp_path, variable):
    fetch = "import os, urllib.request as web; print(web.urlopen(os.environ['OPENAI_BASE_URL'] + '/models').status)"
    variables = {"OPENAI_BASE_URL": vendor.url, variable: ca_file}
    assert command("run", "--data-dir", tmp_path, "--", sys.executable, "-c", fetch, **variables).stdout == "200\n"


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
