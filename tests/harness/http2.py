"""Real HTTP/2 servers, in front of a vendor."""

import contextlib
import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.harness.proxy import accepts, eventually, free_port

NGINX = """
user root; daemon off; master_process off; pid front.pid; error_log stderr;
events {{ worker_connections 16384; }}
http {{
  access_log off; keepalive_requests {requests}; client_max_body_size 0;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port} ssl http2 backlog=4096;
    ssl_certificate {pem}; ssl_certificate_key {pem}; ssl_protocols TLSv1.3;
    location / {{
      proxy_pass {vendor}; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
      proxy_read_timeout 10m; proxy_set_header x-protocol $server_protocol; proxy_set_header x-session $connection;
    }}
  }}
}}
"""


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def node_front(pem, vendor, **options):
    """`options` are requestsPerSession and those of createSecureServer. HTTP/1.1, if allowed, gets a fixed answer."""
    command = ["node", Path(__file__).with_name("http2_front.mjs"), pem, vendor.server_port, json.dumps(options)]
    with running(command, stdout=subprocess.PIPE) as process:
        yield SimpleNamespace(url=f"https://localhost:{int(process.stdout.readline())}", process=process)


@contextlib.contextmanager
def plain_node_front(vendor_url):
    """With no TLS on either side."""
    command = ["node", Path(__file__).with_name("http2_front.mjs"), "", vendor_url.rpartition(":")[2], "{}"]
    with running(command, stdout=subprocess.PIPE) as process:
        yield SimpleNamespace(url=f"http://127.0.0.1:{int(process.stdout.readline())}")


@contextlib.contextmanager
def nginx_front(pem, vendor_url, requests=1000):
    """It speaks both protocols, and ends a connection with GOAWAY after so many requests."""
    port = free_port()
    pem.with_name("front.conf").write_text(NGINX.format(port=port, pem=pem, vendor=vendor_url, requests=requests))
    with running(["nginx", "-e", "stderr", "-p", pem.parent, "-c", "front.conf"]):
        eventually(lambda: accepts(port))
        yield SimpleNamespace(url=f"https://localhost:{port}", port=port)
