"""Each source under `auth`, on a loopback stub."""

import base64
import json
import os
import sys
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.harness.aws import refusal, signer_of
from tests.harness.proxy import BATCHES, CHAT, command, eventually, finish_call
from tests.harness.vendor import Vendor, after, drop, reply

SECRET = "s3cr3t&=x"
AZURE_APP = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client"}


def session(key):
    keys = {"AccessKeyId": key, "SecretAccessKey": f"secret-of-{key}", "Token": f"token-of-{key}"}
    return reply(200, {**keys, "Expiration": "2100-01-01T00:00:00.5+01:00"})


def granted(token="ours"):
    return reply(200, {"access_token": token, "expires_in": "3600"})


def form_of(seen):
    return dict(parse_qsl(seen.body.decode() or urlsplit(seen.path).query))


@pytest.fixture
def issuer(cleanup):
    return cleanup(Vendor())


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        (tmp_path / name).chmod(0o700)
        return str(tmp_path / name)

    return write


@pytest.fixture
def sent_under(serve, vendor):
    """What the vendor gets for one call."""

    def call(auth, **variables):
        answer = serve({"auth": auth}, {"AWS_REGION": "us-east-1", **variables}).call(CHAT)
        assert answer.status == 200, answer.body
        return vendor.seen[-1]

    return call


def test_a_profile_of_static_keys(sent_under, file):
    keys = "\ufeff[default]\r\naws_access_key_id=NO\r\n\r\n[work]\r\n# ours\r\naws_access_key_id = A\r\n"
    files = {
        "AWS_SHARED_CREDENTIALS_FILE": file("credentials", keys),
        "AWS_CONFIG_FILE": file("config", "[profile work]\naws_secret_access_key = secret-of-A\n"),
    }
    assert signer_of(sent_under("aws", AWS_PROFILE="work", **files))[0] == "A"
    assert signer_of(sent_under({"type": "aws", "profile": "work"}, AWS_ACCESS_KEY_ID="NO", **files))[0] == "A"


def test_a_profile_that_signs_in_goes_through_the_cli_which_may_not_ask_the_machine(sent_under, file, tmp_path):
    keys = json.dumps({"Version": 1, "AccessKeyId": "A", "SecretAccessKey": "secret-of-A", "SessionToken": "t"})
    file("aws", f"#!/bin/sh\necho $AWS_EC2_METADATA_DISABLED \"$@\" > {tmp_path}/asked\necho '{keys}'\n")
    config = file("config", "[default]\nsso_session = company\n")
    seen = sent_under("aws", AWS_CONFIG_FILE=config, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (signer_of(seen)[0], seen.headers["X-Amz-Security-Token"]) == ("A", "t")
    assert (tmp_path / "asked").read_text() == "true configure export-credentials --profile default --format process\n"


def test_a_web_identity(sent_under, issuer, file):
    fields = {
        "AccessKeyId": "A",
        "SecretAccessKey": "secret-of-A",
        "SessionToken": "t",
        "Expiration": "2100-01-01T00:00:00Z",
    }
    issuer.play(reply(503), reply(200, "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())))
    pod = {"AWS_WEB_IDENTITY_TOKEN_FILE": file("token", SECRET + "\n"), "AWS_ROLE_ARN": "arn:role"}
    assert signer_of(sent_under("aws", AWS_ENDPOINT_URL_STS=issuer.url, **pod))[0] == "A"
    assert form_of(issuer.seen[1]).items() >= {("WebIdentityToken", SECRET), ("RoleArn", "arn:role")}


@pytest.mark.workers
def test_a_container_is_asked_once_and_again_when_its_session_has_expired(serve, vendor, issuer, file):
    issuer.play(after(0.2, session("A")), session("B"))
    variables = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url + "/keys?pod=1",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": file("token", "first"),
    }
    proxy = serve({"auth": "aws", "region": "us-east-1"}, variables, workers=3)
    assert {finish_call(each).status for each in [proxy.begin(CHAT) for _ in range(12)]} == {200}

    file("token", "second")
    vendor.play(refusal(403, "ExpiredTokenException"), reply())
    assert proxy.call(BATCHES).status == 200
    assert [signer_of(seen)[0] for seen in vendor.seen] == ["A", "B"]
    assert [(seen.path, seen.headers["Authorization"]) for seen in issuer.seen] == [
        ("/keys?pod=1", "first"),
        ("/keys?pod=1", "second"),
    ]


def test_a_google_service_account(sent_under, issuer, file):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    account = {
        "type": "service_account",
        "client_email": "app@test",
        "private_key": pem.decode(),
        "token_uri": issuer.url,
    }
    issuer.play(granted())
    seen = sent_under("google", GOOGLE_APPLICATION_CREDENTIALS=file("account.json", account))
    assert seen.headers["Authorization"] == "Bearer ours"
    said, _, signature = form_of(issuer.seen[0])["assertion"].rpartition(".")
    key.public_key().verify(
        base64.urlsafe_b64decode(signature + "=="), said.encode(), padding.PKCS1v15(), hashes.SHA256()
    )
    claims = json.loads(base64.urlsafe_b64decode(said.split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"], claims["exp"] - claims["iat"]) == ("app@test", issuer.url, 3600)


def test_a_google_login(sent_under, issuer, file, tmp_path):
    login = {"type": "authorized_user", "refresh_token": SECRET, "quota_project_id": "shop", "token_uri": issuer.url}
    file("application_default_credentials.json", login)
    issuer.play(granted())
    assert sent_under("google", CLOUDSDK_CONFIG=str(tmp_path)).headers["x-goog-user-project"] == "shop"
    assert form_of(issuer.seen[0]) == {"grant_type": "refresh_token", "refresh_token": SECRET}


def test_an_azure_application_over_tls(sent_under, authority, ca_file, file, cleanup):
    entra = cleanup(Vendor(authority.issue_cert("localhost")))
    entra.play(granted())
    variables = {
        **AZURE_APP,
        "AZURE_AUTHORITY_HOST": entra.url.removeprefix("https://") + "/",
        "SSL_CERT_FILE": ca_file,
    }
    assert sent_under("azure", AZURE_CLIENT_SECRET=SECRET, **variables).headers["Authorization"] == "Bearer ours"
    sent_under({"type": "azure", "scope": "api://own"}, AZURE_FEDERATED_TOKEN_FILE=file("token", "pod"), **variables)
    by_secret, by_token = map(form_of, entra.seen)
    assert entra.heads == ["/tenant/oauth2/v2.0/token"] * 2
    assert (by_secret["client_secret"], by_secret["scope"]) == (SECRET, "https://cognitiveservices.azure.com/.default")
    assert (by_token["client_assertion"], by_token["scope"]) == ("pod", "api://own")


@pytest.mark.parametrize(
    ("cloud", "steps", "proof"),
    [
        ("aws", [reply(200, "t"), reply(200, "role\n"), session("A")], ("X-aws-ec2-metadata-token", "t")),
        ("google", [granted()], ("Metadata-Flavor", "Google")),
        ("azure", [granted()], ("Metadata", "true")),
    ],
)
def test_a_metadata_service_is_asked_only_where_the_policy_says(serve, sent_under, issuer, cloud, steps, proof):
    issuer.play(*steps)
    variables = dict.fromkeys(["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_POD_IDENTITY_AUTHORITY_HOST"], issuer.url)
    variables["GCE_METADATA_HOST"] = urlsplit(issuer.url).netloc
    refused = serve({"auth": cloud}, variables).call(CHAT)
    assert (refused.status, issuer.seen) == (503, [])
    assert b"machine_identity: true" in refused.body
    assert sent_under({"type": cloud, "machine_identity": True}, **variables).headers["Authorization"]
    assert proof in issuer.seen[-1].headers.items()


def test_a_command_runs_beside_the_policy_with_no_shell_and_only_when_serving(serve, vendor, tmp_path):
    script = "import sys; open('ran', 'a').write('x'); print('', open('token').read() + sys.argv[1])"
    proxy = serve({"auth": {"type": "command", "run": [sys.executable, "-c", script, "$HOME;"], "every": "100ms"}})
    assert command("check", proxy.file).returncode == 0
    assert not proxy.file.with_name("ran").exists()

    def sent():
        return proxy.call(CHAT).status == 200 and vendor.seen[-1].headers["Authorization"]

    for token in ("one", "two"):
        proxy.file.with_name("token").write_text(token)
        eventually(lambda token=token: sent() == f"Bearer {token}$HOME;", pause=0.05)
    proxy.file.with_name("token").unlink()
    eventually(lambda: sent() and proxy.logged("auth could not fetch"), pause=0.05)
    assert sent() == "Bearer two$HOME;"


def assert_clear_503(proxy, words):
    answer = proxy.call(CHAT)
    assert (answer.status, words in answer.body.decode()) == (503, True), answer.body
    eventually(lambda: proxy.logged("call"))
    shown = [
        answer.body,
        proxy.log_file.read_bytes(),
        *(proxy.page(path).body for path in ("/calls", "/status", "/metrics")),
    ]
    assert not any(b"s3cr3t" in each for each in shown)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (reply(401, {"error": "invalid_client", "error_description": SECRET}), "responded with 401 (invalid_client)"),
        (reply(400, {"error": SECRET}), "responded with 400"),
        (reply(200, f"<html>{SECRET}"), "no token"),
        (granted(f"{SECRET}\r\nX-Evil: 1"), "more than one word"),
        (reply(200, {"access_token": SECRET, "expires_on": 1}), "has expired"),
        (reply(200, "x" * (1 << 20)), "too long"),
        (drop, "closed the connection"),
    ],
)
def test_junk_from_an_issuer(serve, issuer, step, words):
    issuer.play(step)
    assert_clear_503(
        serve({"auth": "azure"}, {**AZURE_APP, "AZURE_CLIENT_SECRET": SECRET, "AZURE_AUTHORITY_HOST": issuer.url}),
        words,
    )


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (["no-such-program", SECRET], "cannot run 'no-such-program'"),
        (["sh", "-c", "echo s3cr3t; echo s3cr3t >&2; exit 3"], "failed with status 3"),
        (["yes", SECRET], "printed over"),
        (["true"], "no token"),
    ],
)
def test_junk_from_a_command(serve, run, words):
    assert_clear_503(serve({"auth": {"type": "command", "run": run}}), words)


def test_no_secret_goes_to_another_machine_in_the_clear(serve):
    variables = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://0.0.0.0:9/", "AWS_CONTAINER_AUTHORIZATION_TOKEN": SECRET}
    assert_clear_503(serve({"auth": "aws"}, variables), "with no TLS")


def test_a_silent_source_holds_up_no_other_route(serve, vendor, issuer, ca_file):
    answers = threading.Event()
    issuer.play(after(answers, granted()))
    plain = {"upstream": vendor.url, "ca_file": ca_file}
    variables = {**AZURE_APP, "AZURE_CLIENT_SECRET": SECRET, "AZURE_AUTHORITY_HOST": issuer.url}
    proxy = serve(variables=variables, routes={"openai": {**plain, "auth": "azure"}, "tool": plain})
    waiting = proxy.begin(CHAT)
    eventually(lambda: issuer.seen)
    assert proxy.call("/tool/orders").status == 200
    answers.set()
    assert finish_call(waiting).status == 200
