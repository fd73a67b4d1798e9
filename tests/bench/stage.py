"""The vendor and the contenders, each with one worker. A contender has the last core, and all else the first."""

import contextlib
import os
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import trustme

from tests.bench import traffic
from tests.harness.aws import KEYS
from tests.harness.http2 import nginx_front
from tests.harness.proxy import BINARY, ROOT, accepts, clean_environment, eventually, free_port

TOOLS = ROOT / "build/release/tests"
CORES = sorted(os.sched_getaffinity(0))

BACKSTOP = """
listen: 127.0.0.1:{port}
admin: 127.0.0.1:0
data_dir: data-{port}
limits: {{store_size: 16GiB}}
x-vendor: &vendor {{upstream: "{scheme}://127.0.0.1:{vendor}", ca_file: ca.pem, http2: {http2}}}
routes:
  openai: *vendor
  anthropic: *vendor
  gemini: *vendor
  bedrock: {{<<: *vendor, auth: aws}}
  unsigned: {{<<: *vendor, vendor: bedrock}}
  pool:
    <<: *vendor
    vendor: openai
    pool: [{{name: a, request_headers: {{authorization: a}}}}, {{name: b, request_headers: {{authorization: b}}}}]
"""

NGINX = """
user root; daemon off; master_process off; pid nginx-{port}.pid; error_log stderr;
events {{ worker_connections {connections}; }}
http {{
  access_log nginx-{port}.log combined buffer=64k flush=1s; keepalive_requests 100000000;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  client_header_buffer_size 4k; client_max_body_size 1g; client_body_buffer_size 1m;
  upstream vendor {{ server 127.0.0.1:{vendor}; keepalive 512; keepalive_requests 100000000; }}
  server {{
    listen 127.0.0.1:{port} backlog=4096 {nginx_protocol};
    location / {{
      proxy_pass https://vendor; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_ssl_protocols TLSv1.3; proxy_ssl_verify on; proxy_ssl_name localhost; proxy_ssl_trusted_certificate ca.pem;
      proxy_ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
      proxy_read_timeout 10m; proxy_next_upstream error timeout http_429 http_500 non_idempotent;
      proxy_buffering {nginx_buffering};
    }}
  }}
}}
"""

# HAProxy can retry only a request that fits in one buffer, so its buffers grow only for the row that needs it.
HAPROXY = """
global
  nbthread 1
  maxconn {haproxy_connections}
  ssl-default-server-ciphersuites TLS_AES_128_GCM_SHA256
  tune.bufsize {haproxy_buffer}
  log ring@access local0
ring access
  format raw
  size 4194304
  timeout connect 5s
  timeout server 10m
  server sink 127.0.0.1:{log_sink}
defaults
  mode http
  log global
  option httplog
  timeout connect 5s
  timeout client 10m
  timeout server 10m
  retries 4
  retry-on all-retryable-errors
  {haproxy_streams}
listen openai
  bind 127.0.0.1:{port}
  option http-buffer-request
  http-reuse always
  server vendor 127.0.0.1:{vendor} ssl verify required verifyhost localhost ca-file ca.pem
"""

CONTENDERS = {
    "Backstop": (BACKSTOP, [BINARY, "serve", "--config"]),
    "nginx": (NGINX, ["nginx", "-e", "stderr", "-p", ".", "-c"]),
    "HAProxy": (HAPROXY, ["haproxy", "-db", "-f"]),
}


@dataclass
class Running:
    pid: int
    port: int
    seconds_to_listen: float = 0
    has_tls: bool = False


class Stage(contextlib.ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def set_up(self) -> None:
        """Call it inside the `with`, so that a failure leaves no server behind."""
        os.sched_setaffinity(0, CORES[:1])
        folder = self.folder
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("localhost", "127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "vendor.pem"
        )
        self.trust = ssl.create_default_context(cafile=folder / "ca.pem")
        for shape in traffic.ALL:
            shape.save(folder)
        self.log_sink = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=self.take_logs, daemon=True).start()
        self.vendor, self.plain_vendor = self.start_vendor("vendor.pem"), self.start_vendor()
        self.plain_url = f"http://127.0.0.1:{self.plain_vendor.port}"
        self.front = self.enter_context(nginx_front(folder / "vendor.pem", self.plain_url, 100_000_000))

    def take_logs(self) -> None:
        """HAProxy buffers its log only on the way to a server."""

        def discard(link: socket.socket) -> None:
            with contextlib.suppress(OSError), link:
                while link.recv(1 << 20):
                    time.sleep(0.01)

        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=discard, args=self.log_sink.accept()[:1], daemon=True).start()

    def start_vendor(self, *tls: str) -> Running:
        port = free_port()
        vendor = self.enter_context(self.launch([TOOLS / "bench_vendor", port, ".", *tls], port, CORES[0]))
        vendor.has_tls = bool(tls)
        return vendor

    @contextlib.contextmanager
    def launch(self, command: list[object], port: int, core: int, **variables: str) -> Iterator[Running]:
        began = time.monotonic()
        arguments = ["taskset", "--cpu-list", str(core), *map(str, command)]
        with (self.folder / f"{port}.log").open("w") as log:
            process = subprocess.Popen(arguments, cwd=self.folder, env=clean_environment(**variables), stdout=log)
        try:
            eventually(lambda: accepts(port), pause=0.0005)
            yield Running(process.pid, port, time.monotonic() - began)
        finally:
            process.kill()
            process.wait()
            for log_file in self.folder.glob(f"*{port}.log"):
                log_file.unlink()

    def start(
        self,
        name: str = "Backstop",
        streams: bool = False,
        kilobytes: int = 2,
        connections: int = 16384,
        http2_client: bool = False,
        vendor: Running | None = None,
        tracing: bool = False,
        front: str = "",
    ) -> contextlib.AbstractContextManager[Running]:
        """`front` is "http1" or "http2", to reach the vendor through nginx."""
        template, command = CONTENDERS[name]
        port = free_port()
        file = self.folder / f"{port}.conf"
        file.write_text(
            template.format(
                port=port,
                vendor=(self.front if front else vendor or self.vendor).port,
                scheme="http" if vendor is self.plain_vendor else "https",
                http2=front == "http2",
                connections=connections,
                haproxy_connections=min(connections // 2, 6000),
                log_sink=self.log_sink.getsockname()[1],
                nginx_protocol="http2" if http2_client else "",
                nginx_buffering="off" if streams else "on",
                haproxy_streams="option http-no-delay" if streams else "",
                haproxy_buffer=max(16, kilobytes + 8) * 1024,
            )
        )
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.plain_url} if tracing else {}
        return self.launch([*command, file], port, CORES[-1], **KEYS, **variables)
