"""Our signatures, as botocore would make them."""

import http.client
import random
from urllib.parse import quote

from tests.harness.aws import KEYS, signer_of


def random_text(draw):
    return "".join(draw.choices("aZ09-._~ :/@+=&%?#é*", k=draw.randint(0, 6)))


def random_target(draw):
    """Escaped as an SDK would, which in a path may leave some characters as they are."""
    segments = [quote(random_text(draw), safe=draw.choice(["", ":@+=*"])) for _ in range(draw.randint(1, 4))]
    pairs = [[quote(random_text(draw), safe="") for _ in "kv"] for _ in range(draw.randint(0, 4))]
    return "/" + "/".join(segments).replace("..", "._") + "?" * bool(pairs) + "&".join(map("=".join, pairs))


def test_random_paths_queries_and_headers(serve, vendor):
    proxy = serve({"auth": "aws", "upstream": vendor.url + "/base", "vendor": "generic"}, KEYS)
    draw = random.Random(1)
    connection = http.client.HTTPConnection("127.0.0.1", proxy.port)
    for _ in range(300):
        body = draw.randbytes(draw.choice([0, 1, 5000]))
        connection.putrequest(draw.choice(["GET", "POST", "PUT"]), "/openai" + random_target(draw))
        for name in draw.choices(
            ["X-Amz-Meta-A", "x-amz-meta-a", "X-Amzn-Bedrock-Trace", "Content-Type", "X-Own"], k=4
        ):
            connection.putheader(name, "".join(draw.choices("ab,; \t", k=draw.randint(0, 8))))
        if body:
            connection.putheader("Content-Length", len(body))
        connection.endheaders(body)
        assert connection.getresponse().read() == b"{}"
    connection.close()
    assert [seen.path for seen in vendor.seen if signer_of(seen) != ("ID", "us-east-1", "bedrock")] == []


def test_an_upload_that_is_spooled_is_signed_whole(serve, vendor):
    proxy = serve({"auth": {"type": "aws", "service": "other"}, "region": "eu-west-1"}, KEYS)
    assert proxy.call("/openai/v1/files", random.Random(1).randbytes(20 << 20)).status == 200
    assert signer_of(vendor.seen[0]) == ("ID", "eu-west-1", "other")
