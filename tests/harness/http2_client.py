"""An HTTP/2 client that does as it is told, rules or no rules."""

import collections
import dataclasses

import h2.config
import h2.connection
import h2.events


@dataclasses.dataclass
class Reply:
    headers: dict = dataclasses.field(default_factory=dict)
    interim: list = dataclasses.field(default_factory=list)
    body: bytes = b""
    end: str | None = None  # whole, or reset


class Http2Client:
    def __init__(self, socket):
        self.socket, self.replies, self.goaway = socket, collections.defaultdict(Reply), None
        self.unread = set()  # streams whose windows are never opened again
        config = h2.config.H2Configuration(header_encoding="utf-8", validate_outbound_headers=False)
        self.h2 = h2.connection.H2Connection(config)
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)

    def open(self, path, headers=(), method="POST", end=False):
        stream = self.h2.get_next_available_stream_id()
        pseudo = [(":method", method), (":scheme", "http"), (":authority", "localhost"), (":path", path)]
        self.h2.send_headers(stream, [*pseudo, *headers], end_stream=end)
        return stream

    def begin(self, path, body=b"{}", headers=(), method="POST"):
        stream = self.open(path, headers, method, end=not body)
        rest = memoryview(body or b"")
        while rest:
            self.until(lambda: self.h2.local_flow_control_window(stream))
            size = min(self.h2.local_flow_control_window(stream), self.h2.max_outbound_frame_size)
            self.h2.send_data(stream, bytes(rest[:size]), end_stream=len(rest) <= size)
            rest = rest[size:]
        self.flush()
        return stream

    def finish(self, stream):
        self.until(lambda: self.replies[stream].end)
        return self.replies[stream]

    def call(self, *arguments, **options):
        return self.finish(self.begin(*arguments, **options))

    def flush(self):
        self.socket.sendall(self.h2.data_to_send())

    def until(self, condition):
        while not condition():
            self.flush()
            data = self.socket.recv(1 << 16)
            assert data, "the connection was closed"
            for event in self.h2.receive_data(data):
                self.note(event)

    def note(self, event):
        reply = self.replies[getattr(event, "stream_id", 0)]
        match event:
            case h2.events.ResponseReceived():
                reply.headers = dict(event.headers)
            case h2.events.InformationalResponseReceived():
                reply.interim.append(dict(event.headers)[":status"])
            case h2.events.DataReceived():
                reply.body += event.data
                if event.stream_id not in self.unread:
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case h2.events.StreamEnded() | h2.events.StreamReset():
                reply.end = reply.end or ("whole" if isinstance(event, h2.events.StreamEnded) else "reset")
            case h2.events.ConnectionTerminated():
                self.goaway = event
