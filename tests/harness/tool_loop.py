"""Claude in a tool loop, at Anthropic and in the two clouds, each of which fails after one turn."""

import json

from tests.harness.aws import FRAMES, KEYS, THROTTLED, chunks_of, if_signed
from tests.harness.dialects import ANTHROPIC, MESSAGE, error, typed
from tests.harness.proxy import Proxy
from tests.harness.vendor import Vendor, reply, stream

MODEL = "claude-sonnet-4-5"


def reads(file, turn):
    """The events of a turn that uses the tool Read, with its input in two parts."""
    text = json.dumps({"file_path": str(file)})
    block = {"type": "tool_use", "id": f"toolu_{turn}", "name": "Read", "input": {}}
    return [
        typed("message_start", message={**MESSAGE, "id": f"msg_{turn}", "content": []}),
        typed("content_block_start", index=0, content_block=block),
        *(
            typed("content_block_delta", index=0, delta={"type": "input_json_delta", "partial_json": part})
            for part in (text[:9], text[9:])
        ),
        typed("content_block_stop", index=0),
        typed("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 2}),
        typed("message_stop"),
    ]


class ToolLoop:
    def __init__(self, folder, cleanup):
        self.anthropic, self.bedrock, self.vertex = (cleanup(Vendor()) for _ in range(3))
        for name in ("first", "second"):
            (folder / name).write_text(f"the {name} note")
        self.anthropic.play(stream(reads(folder / "first", 1)), reply(529, error("busy", type="overloaded_error")))
        self.bedrock.play(
            if_signed(stream(chunks_of(reads(folder / "second", 2)), FRAMES)), stream([THROTTLED], FRAMES)
        )
        self.vertex.play(stream(ANTHROPIC.whole_stream))
        aws = {"vendor": "bedrock", "upstream": self.bedrock.url, "auth": "aws", "models": {"*": "us.anthropic.*"}}
        google = {"vendor": "vertex", "upstream": self.vertex.url, "project": "shop", "region": "global"}
        fallbacks = [aws, {**google, "auth": {"type": "command", "run": ["echo", "token"]}}]
        routes = {"anthropic": {"upstream": self.anthropic.url, "fallbacks": fallbacks}}
        self.url = cleanup(Proxy(folder / "proxy", {"routes": routes}, KEYS)).url + "/anthropic"

    def check(self):
        """That each cloud got what the turns before it had come to."""
        at_bedrock, at_vertex = self.bedrock.seen[0], self.vertex.seen[0]
        assert at_bedrock.path == f"/model/us.anthropic.{MODEL}/invoke-with-response-stream"
        assert (
            at_vertex.path == f"/v1/projects/shop/locations/global/publishers/anthropic/models/{MODEL}:streamRawPredict"
        )
        assert b"the first note" in at_bedrock.body and b"the second note" in at_vertex.body
        assert not {"model", "stream"} & json.loads(at_bedrock.body).keys()
