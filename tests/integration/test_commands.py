"""The commands beside serve, and the files in config/."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml

from tests.harness.policies import variables_for
from tests.harness.proxy import BINARY, ROOT, clean_environment, command
from tests.harness.vendor import Vendor, reply

SCHEMA = json.loads((ROOT / "config/backstop.schema.json").read_text())
POLICIES = sorted([*ROOT.glob("config/**/*.yaml"), *ROOT.glob("deploy/**/policy.yaml")])


def keys_of(schema):
    """Every key's name, at any depth."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from keys_of(part)


@pytest.mark.parametrize("file", POLICIES, ids=lambda file: str(file.relative_to(ROOT)))
def test_each_example_is_valid_for_the_loader_and_the_schema(file):
    result = command("check", file, **variables_for(file))
    assert (result.returncode, result.stderr) == (0, "")
    jsonschema.validate(yaml.safe_load(file.read_text()), SCHEMA)


def test_check_takes_its_file_as_the_other_commands_do():
    assert "is valid" in command("check", "--config", ROOT / "config/backstop.yaml").stdout


def test_the_schema_file_is_the_loaders_own():
    assert json.loads(command("schema").stdout) == SCHEMA, "run: backstop schema | python -m json.tool --indent 2"


def test_the_reference_names_every_key():
    reference = (ROOT / "docs/policy.md").read_text()
    assert [key for key in set(keys_of(SCHEMA)) if not re.search(rf"[`.]{key}[`.]", reference)] == []


@pytest.mark.parametrize("text", ["defaults: {timeouts: {total: 30}}", "routes: {openai: {retry: {max_atempts: 2}}}"])
def test_the_loader_and_the_schema_both_refuse(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    result = command("check", tmp_path / "bad.yaml")
    assert result.returncode == 1
    assert re.fullmatch(r".*bad\.yaml:1:\d+: .+\n", result.stderr)
    assert not jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))


def test_a_likely_slip_and_an_sdk_that_is_left_out_are_named(tmp_path):
    file = tmp_path / "policy.yaml"
    file.write_text("routes: {openai: {fallbacks: [{model: small}]}}")
    for result in command("check", file), command("run", "-c", file, "--data-dir", tmp_path, "--", "true"):
        assert result.returncode == 0
        assert "policy.yaml:1:1: warning: fallback 1 of route openai has no key" in result.stderr
    assert re.findall(r'do not come through","vendor":"(\w+)"', result.stderr) == ["anthropic", "gemini"]


@pytest.mark.parametrize(
    ("arguments", "message"), [(["python", "-V"], "run -- python app.py"), (["--confg", "--", "true"], "--confg")]
)
def test_run_names_what_is_wrong_with_its_arguments(arguments, message):
    result = command("run", *arguments)
    assert result.returncode == 2 and message in result.stderr


def test_explain_shows_each_values_source_and_the_worst_case():
    output = command(
        "explain", "--config", ROOT / "config/examples/interactive.yaml", "post", "/openai/v1/embeddings"
    ).stdout
    assert re.search(r"timeouts\.attempt +10s +route openai, rule 1 \(.*interactive\.yaml:\d+\)", output)
    assert re.search(r"retry\.max_attempts +3 +defaults", output)
    assert "Worst case: 3 attempts and 46s" in output


def test_run_leads_a_base_url_that_was_set_through_the_proxy(vendor, ca_file, tmp_path):
    program = (
        "import os, urllib.request as u; url = os.environ['OPENAI_BASE_URL'];"
        "print(u.urlopen(url + '/models').headers['backstop-attempts'], os.environ['no_proxy']); exit(7)"
    )
    result = command(
        "run",
        "--data-dir",
        tmp_path,
        "--",
        sys.executable,
        "-c",
        program,
        OPENAI_BASE_URL=vendor.url + "/api/v1",
        SSL_CERT_FILE=ca_file,
        NO_PROXY="corp.test",
    )
    assert (result.returncode, result.stdout) == (7, "1 corp.test,127.0.0.1\n")
    assert vendor.seen[0].path == "/api/v1/models"


def test_run_leads_a_fallback_with_no_upstream_to_that_base_url_too(vendor, ca_file, tmp_path, cleanup):
    # Were it to go to the vendor's own API, the company proxy would stop it on this machine.
    company = cleanup(Vendor())
    company.play(reply(403))
    vendor.play(reply(500), reply())
    (tmp_path / "policy.yaml").write_text("routes: {openai: {fallbacks: [{model: small}]}}")
    program = "import os, urllib.request as u; u.urlopen(os.environ['OPENAI_BASE_URL'] + '/models')"
    command(
        "run",
        "-c",
        tmp_path / "policy.yaml",
        "--data-dir",
        tmp_path,
        "--",
        sys.executable,
        "-c",
        program,
        OPENAI_BASE_URL=vendor.url,
        SSL_CERT_FILE=ca_file,
        HTTPS_PROXY=company.url,
        NO_PROXY="localhost",
    )
    assert (len(vendor.seen), company.seen) == (2, [])


def test_run_passes_a_signal_on(tmp_path):
    script = "trap 'exit 9' TERM; echo started; while :; do sleep 0.05; done"
    arguments = [BINARY, "run", "--data-dir", tmp_path, "--", "sh", "-c", script]
    with subprocess.Popen(arguments, env=clean_environment(), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 9


def test_the_demo_measures_its_counts():
    output = command("demo").stdout
    assert re.search(r"20 batches created +1 batch created\n +20 requests, \S+ +1 request,", output)
    assert re.search(r'no error: ".*" +raises: the stream was cut', output)
    assert "retry_after_over_cap" in output
    assert re.search(r"\d+ of 60 fail +all 60 answered", output)


def test_version_and_help():
    assert re.fullmatch(r"backstop \d+\.\d+\.\d+\n", command("--version").stdout)
    assert all(name in command("--help").stdout for name in ("serve", "run", "check", "explain", "demo", "health"))


@pytest.mark.parametrize(("path", "falls_back"), [("/openai/v1/chat/completions", True), ("/openai/v1/batches", False)])
def test_explain_names_a_fallback_only_for_a_call_that_can_use_it(path, falls_back):
    file = ROOT / "config/examples/azure-fallback.yaml"
    shown = command("explain", "--config", file, "POST", path, **variables_for(file)).stdout
    assert ("Upstream:" in shown, "Fallback:" in shown) == (True, falls_back)


@pytest.mark.parametrize("winner", ["flag", "variable"])
def test_a_flag_beats_its_variable(tmp_path, winner):
    for name in "flag", "variable":
        (tmp_path / f"{name}.yaml").write_text(f"routes: {{{name}: {{upstream: 'http://127.0.0.1:9'}}}}")
    flags = ["--config", tmp_path / "flag.yaml", "--data-dir", tmp_path / "flag"] if winner == "flag" else []
    variables = {"BACKSTOP_CONFIG": tmp_path / "variable.yaml", "BACKSTOP_DATA_DIR": tmp_path / "variable"}
    run = command("run", *flags, "--", "true", **variables)
    assert re.findall(r'"route":"(\w+)"', run.stderr) == [winner]
    assert [each.name for each in tmp_path.iterdir() if each.is_dir()] == [winner]
