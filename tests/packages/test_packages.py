"""The packages in build/, on minimal systems that see nothing of the checkout. Run it through ./dev package --try."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import CHAT, ROOT, Proxy, eventually
from tests.harness.vendor import reply

BUILD = ROOT / "build"
OWN = platform.machine()
PROCESSORS = os.environ["PROCESSORS"].split()
VERSION = subprocess.check_output([BUILD / OWN / "backstop", "--version"], text=True).split()[1]
CPUS = {"x86_64": "x64", "aarch64": "arm64"}
DEBIANS_ROOTS = "/etc/ssl/certs/ca-certificates.crt"

PYTHON_APP = """python -c "import openai
print(openai.OpenAI(max_retries=0).chat.completions.create(model='m', messages=[]).choices[0].message.content)"
"""
NODE_APP = """node -e "const OpenAI = require('/sdk/node_modules/openai');
new OpenAI({maxRetries: 0}).chat.completions.create({model: 'm', messages: []})
  .then((answer) => console.log(answer.choices[0].message.content))"
"""


def wheel(processor):
    return f"backstop_proxy-{VERSION}-py3-none-manylinux_2_34_{processor}.whl"


def tarball(processor):
    return f"backstop-{VERSION}-linux-{processor}.tar.gz"


def npm_packages(processor):
    return f"backstop-proxy-{VERSION}.tgz", f"backstop-proxy-linux-{CPUS[processor]}-{VERSION}.tgz"


FOR_NPM = " ".join(f"./{name}" for name in npm_packages(OWN))
WAYS = {
    "npm, globally": (f"npm install --global --prefix ~/.local {FOR_NPM}", NODE_APP),
    "npm, in a project": (f"echo {{}} >package.json && npm install {FOR_NPM}", NODE_APP),
    "pip": (f"python -m pip install --user --no-index {wheel(OWN)}", PYTHON_APP),
    "uv": (f"uv tool install --offline ./{wheel(OWN)}", PYTHON_APP),
    "tarball": (f"mkdir .local && tar xf {tarball(OWN)} --strip-components 1 -C .local", PYTHON_APP),
}


def folder_of(program):
    return Path(shutil.which(program)).resolve().parents[1]


def on_minimal(release, home, ca_file):
    """The start of a command that runs a script there. Only the runtimes and the SDKs are brought in."""
    tools = {"/opt/python": Path(sys.prefix).resolve(), "/opt/node": folder_of("node"), "/opt/uv": folder_of("uv")}
    mounts = {**tools, "/sdk/node_modules": ROOT / "tests/sdk/node_modules", DEBIANS_ROOTS: ca_file}
    root = BUILD / "systems" / release
    path = ":".join(["/home/.local/bin", "/home/node_modules/.bin", *(f"{each}/bin" for each in tools), "/usr/bin"])
    variables = {"PATH": path, "HOME": "/home", "OPENAI_API_KEY": "k", "npm_config_offline": "true"}
    command = ["bwrap", "--clearenv", "--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for each in [*root.glob("lib*"), root / "bin", root / "usr", root / "etc/passwd"]:
        mounts[f"/{each.relative_to(root)}"] = each
    for inside, outside in (mounts | {"/etc/hosts": "/etc/hosts"}).items():
        command += ["--ro-bind", outside, inside]
    for name, value in variables.items():
        command += ["--setenv", name, value]
    return [*command, "--bind", home, "/home", "--chdir", "/home", "sh", "-ec"]


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
@pytest.mark.parametrize("way", WAYS)
def test_it_installs_and_protects_a_real_sdk(way, release, tmp_path, vendor, ca_file):
    install, app = WAYS[way]
    for package in (wheel(OWN), tarball(OWN), *npm_packages(OWN)):
        shutil.copy(BUILD / package, tmp_path)
    shell = on_minimal(release, tmp_path, ca_file)
    output_of(*shell, install)

    vendor.play(reply(529), reply(200, OPENAI.plain))
    assert output_of(*shell, f"OPENAI_BASE_URL={vendor.url}/v1 backstop run -- {app}") == "Hello\n"
    assert len(vendor.seen) == 2

    child = "trap 'exit 42' TERM; touch started; while sleep 0.1; do :; done"
    script = f'backstop run -- sh -c "{child}" & until [ -e stop ]; do sleep 0.1; done; kill $!; wait $!'
    with subprocess.Popen([*shell, script]) as running:
        eventually((tmp_path / "started").exists)
        (tmp_path / "stop").touch()
        assert running.wait(60) == 42


def unpacked_program(way, processor, folder):
    if way == "pip":
        options = ["--no-index", "--platform", f"manylinux_2_34_{processor}", "--only-binary", ":all:"]
        output_of(sys.executable, "-m", "pip", "install", *options, "--target", folder, BUILD / wheel(processor))
        return folder / "bin/backstop"
    packages = [BUILD / name for name in npm_packages(processor)]
    output_of("npm", "install", "--offline", "--force", "--prefix", folder, *packages)  # forced for another processor
    return folder / f"node_modules/backstop-proxy-linux-{CPUS[processor]}/bin/backstop"


@pytest.mark.parametrize("roots", ["/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", None])
@pytest.mark.parametrize("way", ["pip", "npm"])
@pytest.mark.parametrize("processor", PROCESSORS)
def test_it_needs_only_glibc_and_the_roots_of_red_hat_or_suse(processor, way, roots, tmp_path, vendor, ca_file):
    """This machine's own processor gets AlmaLinux 9's glibc, which is 2.34. Another gets Debian's, and qemu."""
    program = unpacked_program(way, processor, tmp_path / "package")
    wrapper = ["bwrap", "--clearenv", "--die-with-parent", "--dev", "/dev", "--bind", tmp_path, tmp_path]
    wrapper += ["--ro-bind", "/etc/hosts", "/etc/hosts", *(["--ro-bind", ca_file, roots] if roots else [])]
    if processor == OWN:
        for each in ("lib", "lib64"):
            wrapper += ["--ro-bind", next(BUILD.glob("glibc-2.34/*/sysroot/lib64")), f"/{each}"]
    else:
        wrapper += ["--ro-bind", shutil.which(f"qemu-{processor}-static"), "/qemu"]
        for each in (BUILD / processor / "root").glob("lib*"):
            wrapper += ["--ro-bind", each, f"/{each.name}"]
        wrapper += ["/qemu"]

    policy = {"routes": {"openai": {"upstream": vendor.url}}}
    vendor.play(reply(200, OPENAI.plain))
    proxy = Proxy(tmp_path / "proxy", policy, wrapper=wrapper, binary=program)
    try:
        assert proxy.call(CHAT, headers={"Idempotency-Key": "k"}).status == (200 if roots else 502)
        assert proxy.call(CHAT, headers={"Backstop-Timeout": "30"}).status == 400  # which takes an exception
    finally:
        proxy.kill()
