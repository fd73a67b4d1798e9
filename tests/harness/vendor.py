"""A loopback vendor that answers by script, and remembers what it was sent."""

import contextlib
import hashlib
import json
import select
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEPT_BODY = 1 << 20
SOCKET_BUFFERS = 24 << 20  # the tail of an upload that has left its sender, however slow the link


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes  # its start, if it is large
    digest: str
    client_port: int
    resumed_tls: bool


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.server.heads.append(self.path)
        digest, body, left = hashlib.sha256(), b"", int(self.headers.get("content-length", 0))
        while left and (piece := self.rfile.read(min(left, KEPT_BODY))):
            if left > SOCKET_BUFFERS:
                time.sleep(len(piece) / self.server.bytes_per_second)
            digest.update(piece)
            body, left = body or piece, left - len(piece)
        resumed = getattr(self.connection, "session_reused", False)
        self.seen = Seen(
            self.command, self.path, self.headers, body, digest.hexdigest(), self.client_address[1], resumed
        )
        self.server.next_step(self.seen)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = do_PURGE = serve

    def send_head(self, status, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode())

    def log_message(self, *_):
        pass


class Vendor(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False
    bytes_per_second = float("inf")

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"{'https' if certificate else 'http'}://localhost:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.lock = threading.Lock()
        self.play(reply())
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, *steps):
        """Answers with each step in turn, and with the last from then on."""
        self.steps, self.seen, self.heads = list(steps), [], []

    def next_step(self, seen):
        with self.lock:
            self.seen.append(seen)
            return self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]

    def handle_error(self, *_):
        pass  # a proxy that hangs up is what many tests are about

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def as_bytes(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def reply(status=200, body="{}", headers=None):
    def step(exchange):
        data = as_bytes(body)
        exchange.send_head(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        if exchange.command != "HEAD":
            exchange.wfile.write(data)

    return step


def stream(pieces, headers=None, then=None):
    """A piece that is an Event is waited for. `then` is a step in place of the clean end."""

    def step(exchange):
        exchange.send_head(
            200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **(headers or {})}
        )
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(60)
            else:
                exchange.wfile.write(b"%x\r\n%s\r\n" % (len(as_bytes(piece)), as_bytes(piece)))
        (then or (lambda _: exchange.wfile.write(b"0\r\n\r\n")))(exchange)

    return step


def after(gate, step):
    """Waits for an Event, or for some seconds."""

    def later(exchange):
        gate.wait(60) if isinstance(gate, threading.Event) else time.sleep(gate)
        step(exchange)

    return later


def raw(data):
    def step(exchange):
        exchange.wfile.write(data)
        exchange.close_connection = True

    return step


def drop(exchange):
    exchange.close_connection = True


def reset(exchange):
    exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    exchange.rfile.close()
    exchange.connection.close()
    drop(exchange)


def hang(exchange):
    with contextlib.suppress(OSError):
        exchange.rfile.read(1)
    drop(exchange)


def tunnel_to(port):
    def step(exchange):
        drop(exchange)
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            exchange.send_head(200, {})
            other = {upstream: exchange.connection, exchange.connection: upstream}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    return step


class RateLimit:
    """A step: a bucket of requests that refills steadily. It tells of itself only in `headers_of(limit, left)`."""

    def __init__(self, per_minute, depth, headers_of, body):
        self.per_minute, self.depth, self.headers_of, self.body = per_minute, depth, headers_of, body
        self.left, self.updated, self.refusals, self.lock = depth, time.monotonic(), 0, threading.Lock()

    def __call__(self, exchange):
        with self.lock:
            now = time.monotonic()
            self.left, self.updated = min(self.depth, self.left + (now - self.updated) * self.per_minute / 60), now
            allowed = self.left >= 1
            self.left -= allowed
            self.refusals += not allowed
            headers = self.headers_of(self.per_minute, int(self.left))
        reply(200 if allowed else 429, self.body if allowed else "{}", headers)(exchange)
