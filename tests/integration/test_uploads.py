"""An upload over a slow link works as it does direct, though it outlasts its client's read timeout."""

import contextlib
import hashlib
import http.client
import threading
import time

import openai

from tests.harness.proxy import eventually, finish_call
from tests.harness.vendor import after, reply

FILE = bytes(range(256)) * (48 << 12)
FILES = "/openai/v1/files"
SLOW = 5 << 20


def test_the_sdk_is_kept_waiting_with_102s(serve, vendor):
    vendor.bytes_per_second = SLOW
    vendor.play(reply(200, {"id": "file-1"}))
    client = openai.OpenAI(base_url=serve().url + "/openai/v1", api_key="k", timeout=3, max_retries=0)
    assert client.files.create(file=("a.jsonl", FILE), purpose="batch").id == "file-1"


def test_any_other_client_is_read_at_the_vendors_pace(serve, vendor):
    vendor.bytes_per_second = SLOW
    connection = http.client.HTTPConnection("127.0.0.1", serve().port, timeout=3)
    pieces = (FILE[at : at + 65536] for at in range(0, len(FILE), 65536))
    connection.request("POST", FILES, pieces, {"Content-Length": len(FILE)})
    assert (finish_call(connection).status, vendor.seen[0].digest) == (200, hashlib.sha256(FILE).hexdigest())


def test_a_paced_upload_is_still_retried_whole_and_deduplicated(serve, vendor):
    vendor.play(reply(429), reply())
    proxy = serve()
    assert proxy.call(FILES, FILE[: 3 << 20]).headers["backstop-attempts"] == "2"
    assert [
        proxy.call(FILES, FILE[: 3 << 20], {"Idempotency-Key": "k"}).headers["backstop-attempts"] for _ in "12"
    ] == ["1", "0"]
    assert {seen.digest for seen in vendor.seen} == {hashlib.sha256(FILE[: 3 << 20]).hexdigest()}


def test_half_an_upload_ends_its_call(serve, vendor):
    proxy = serve()
    proxy.begin(FILES, FILE[: 2 << 20], {"Content-Length": len(FILE)}).close()
    assert eventually(lambda: proxy.logged("call"))[0]["status"] == 499


def test_a_retry_whose_head_came_in_time_rejoins_however_slow_its_upload(serve, vendor):
    answered = threading.Event()
    vendor.play(after(answered, reply(200, "once")))
    proxy = serve({"timeouts": {"rejoin": "2s"}})
    headers = {"x-stainless-read-timeout": "0.1", "x-stainless-retry-count": "0", "Content-Length": 4}
    with contextlib.closing(proxy.begin(FILES, b"abcd", headers)):
        eventually(lambda: vendor.seen)
        time.sleep(0.2)
    time.sleep(0.3)
    retry = proxy.begin(FILES, b"ab", {**headers, "x-stainless-retry-count": "1"})
    time.sleep(3)
    retry.send(b"cd")
    answered.set()
    assert (finish_call(retry).body, len(vendor.seen)) == (b"once", 1)
