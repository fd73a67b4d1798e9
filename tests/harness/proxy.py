"""The real binary, which the variable BACKSTOP names, as a process."""

import http.client
import json
import os
import re
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("BACKSTOP", str(ROOT / "build/release/backstop"))
QUICK = {"defaults": {"retry": {"backoff": {"base": "10ms"}}}, "shutdown": {"drain": "1s"}}
CHAT = "/openai/v1/chat/completions"
BATCHES = "/openai/v1/batches"
# So that even a faulty build finds neither a developer's credentials nor a metadata service.
NO_CLOUD = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "CLOUDSDK_CONFIG": os.devnull,
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://127.0.0.1:9",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST": "http://127.0.0.1:9",
    "GCE_METADATA_HOST": "127.0.0.1:9",
}


def clean_environment(**more):
    """Without whatever could send a call anywhere but to a test's own servers."""
    unwanted = re.compile(
        r"(?i)(.*_proxy|.*_base_url|.*_api_base|.*_api_key|enable_tool_search"
        r"|(aws|azure|backstop|cloudsdk|gce|google|identity|otel)_.*)$"
    )
    return {name: value for name, value in os.environ.items() if not unwanted.match(name)} | NO_CLOUD | more


def command(*arguments, **variables):
    return subprocess.run(
        [BINARY, *map(str, arguments)], env=clean_environment(**variables), capture_output=True, text=True, timeout=120
    )


def eventually(condition, seconds=30, pause=0.01):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    whole: bool


def start_call(url, path, body="{}", headers=None, method="POST", tls=None):
    """Gives the connection, with its response unread."""
    address = urlsplit(url).netloc
    if tls:
        connection = http.client.HTTPSConnection(address, timeout=60, context=tls)
    else:
        connection = http.client.HTTPConnection(address, timeout=60)
    connection.request(method, path, body, headers or {})
    return connection


def finish_call(connection):
    try:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read(), True)
    except http.client.IncompleteRead as cut:
        return Answer(response.status, response.headers, cut.partial, False)
    finally:
        connection.close()


def fetch(*arguments, **options):
    return finish_call(start_call(*arguments, **options))


class Proxy:
    def __init__(self, folder, policy, variables=None, wrapper=(), binary=BINARY):
        folder.mkdir(exist_ok=True)
        self.file, self.log_file = folder / "policy.yaml", folder / "log"
        self.policy = {"listen": "127.0.0.1:0", "admin": "127.0.0.1:0", "data_dir": "data", **policy}
        self.variables, self.program = variables or {}, [*wrapper, binary]
        self.write_policy()
        self.start()

    def write_policy(self):
        self.file.with_suffix(".new").write_text(yaml.safe_dump(self.policy))
        self.file.with_suffix(".new").replace(self.file)

    def start(self):
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*self.program, "serve", "--config", self.file],
                env=clean_environment(**self.variables),
                stdout=log,
                stderr=log,
            )
        eventually(lambda: self.process.poll() is not None or self.logged("ready"))
        assert self.process.poll() is None, self.log_file.read_text()
        self.admin = self.logged("ready")[0]["status_page"]
        self.url = "/".join(self.logged("serving")[0]["base_url"].split("/")[:3])
        self.port = urlsplit(self.url).port

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A sanitizer's report shows in the exit status."""
        self.process.terminate()
        assert self.process.wait(60) in (0, -9), self.log_file.read_text()[-8000:]

    def logged(self, message):
        lines = [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if message in line["msg"]]

    def reload(self):
        before = len(self.logged("reloaded the policy"))
        self.write_policy()
        eventually(lambda: len(self.logged("reloaded the policy")) > before)

    def call(self, *arguments, **options):
        return fetch(self.url, *arguments, **options)

    def begin(self, *arguments, **options):
        return start_call(self.url, *arguments, **options)

    def page(self, path, headers=None):
        return fetch(self.admin, path, None, headers, "GET")

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        series = re.findall(rf"^backstop_{name}(\{{.*\}})? (\S+)$", self.page("/metrics").body.decode(), re.M)
        return sum(float(value) for has, value in series if all(f'{k}="{v}"' in has for k, v in labels.items()))

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def send_raw(self, data):
        """Gives all that comes back until the proxy closes."""
        with self.connect() as client:
            client.sendall(data)
            return client.makefile("rb").read()
