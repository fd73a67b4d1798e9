"""A real redis-server on a free loopback port."""

import subprocess

from tests.harness.proxy import accepts, eventually, free_port


class Redis:
    def __init__(self, folder, *options, tls=False):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        ports = ["--port", "0", "--tls-port", self.port, "--tls-auth-clients", "no"] if tls else ["--port", self.port]
        self.command = ["redis-server", "--bind", "127.0.0.1", "--dir", folder, "--save", "", *ports, *options]
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self.command)), stdout=subprocess.DEVNULL)
        eventually(lambda: accepts(self.port))

    def cli(self, *words):
        return subprocess.check_output(["redis-cli", "-p", *map(str, [self.port, *words])], text=True).strip()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
