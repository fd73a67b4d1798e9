"""Starting, reloading and stopping."""

import signal
import socket
import threading
import time

import pytest

from tests.harness.dialects import OPENAI
from tests.harness.proxy import BATCHES, CHAT, command, eventually, finish_call, free_port
from tests.harness.vendor import after, hang, reply, stream


def test_an_edit_is_picked_up_and_no_call_is_dropped(serve, vendor):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "kept")))
    proxy = serve()
    under_way = proxy.begin(CHAT)
    eventually(lambda: vendor.seen)
    del proxy.policy["routes"]["openai"]
    proxy.policy["workers"] = 2
    proxy.reload()
    gate.set()
    assert finish_call(under_way).body == b"kept"
    assert proxy.call(CHAT).status == 404
    assert [line["key"] for line in proxy.logged("needs a restart")] == ["workers"]


def test_a_bad_or_empty_file_leaves_the_old_policy(serve):
    proxy = serve()
    for count, text in enumerate(["defaults: {timeouts: {total: 30}}", ""], 1):
        proxy.file.write_text(text)
        eventually(lambda count=count: proxy.metric("reloads_total", result="failed") == count)
    assert proxy.metric("reloads_total", result="ok") == 0
    assert "30s" in eventually(lambda: proxy.logged("not reloaded"))[0]["error"]


def test_sighup_reloads(serve):
    proxy = serve()
    proxy.process.send_signal(signal.SIGHUP)
    assert eventually(lambda: proxy.metric("reloads_total", result="ok")) == 1


def test_a_configmap_swap_reloads(serve, tmp_path):
    proxy = serve()
    for version in ("v1", "v2"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "policy").write_text(proxy.file.read_text().replace("gemini:", version + ":"))
    (tmp_path / "..data").symlink_to("v1")
    (tmp_path / "link").symlink_to(tmp_path / "..data/policy")
    (tmp_path / "link").replace(proxy.file)
    eventually(lambda: proxy.call("/v1/a").status == 200)
    (tmp_path / "..new").symlink_to("v2")
    (tmp_path / "..new").replace(tmp_path / "..data")
    eventually(lambda: proxy.call("/v2/a").status == 200)


def test_sigterm_fails_readiness_but_serves_through_the_delay(serve):
    proxy = serve(shutdown={"delay": "1m"})
    assert command("health", "--admin", proxy.admin.removeprefix("http://")).returncode == 0
    proxy.process.terminate()
    eventually(lambda: proxy.page("/readyz").status == 503)
    assert (proxy.page("/healthz").status, proxy.call(CHAT).status) == (200, 200)
    assert command("health", "--admin", proxy.admin.removeprefix("http://")).returncode == 1


def test_a_drain_lets_calls_finish(serve, vendor):
    gate, ending = threading.Event(), threading.Event()
    vendor.play(after(gate, stream([*OPENAI.whole_stream, ending])))
    proxy = serve(shutdown={"drain": "1m"})
    under_way = proxy.begin(CHAT)
    eventually(lambda: vendor.seen)
    proxy.process.terminate()
    eventually(lambda: proxy.logged("shutting down"))
    gate.set()
    under_way.sock.recv(1, 2)  # peeks, so the stream is live
    ending.set()
    answer = finish_call(under_way)
    assert (answer.whole, answer.headers["connection"]) == (True, None)
    assert proxy.process.wait(30) == 0


def test_what_outlasts_the_drain_gets_a_proper_error(serve, vendor):
    vendor.play(stream(OPENAI.text, then=hang), hang)
    proxy = serve(shutdown={"drain": "0s"})
    streaming = proxy.begin(CHAT)
    eventually(lambda: vendor.seen)
    streaming.sock.recv(1, 2)  # peeks, so the stream is live
    side_effect = proxy.begin(BATCHES)
    eventually(lambda: len(vendor.seen) == 2)
    proxy.process.terminate()
    cut, refused = finish_call(streaming), finish_call(side_effect)
    assert (cut.whole, b"shutting_down" in cut.body) == (False, True)
    assert (refused.status, refused.headers["x-should-retry"]) == (503, "false")
    assert proxy.process.wait(30) == 0


def test_a_busy_port_or_a_bad_data_directory_gives_one_line(vendor, tmp_path):
    (tmp_path / "file").touch()
    for listen, folder, words in [(vendor.server_port, "data", "cannot listen"), (0, "file/data", "data directory")]:
        result = command("serve", "--listen", f"127.0.0.1:{listen}", "--admin", "off", "--data-dir", tmp_path / folder)
        assert (result.returncode, result.stderr.count("\n"), words in result.stderr) == (1, 1, True)


@pytest.mark.parametrize("delay", ["0s", "1m"])
def test_a_replacement_takes_the_ports_while_the_old_process_drains(serve, vendor, delay):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "old")), reply(200, "new"))
    ports = {name: f"127.0.0.1:{free_port()}" for name in ("listen", "admin")}
    old = serve(shutdown={"delay": delay, "drain": "1m"}, **ports)
    under_way = old.begin(CHAT)
    eventually(lambda: vendor.seen)
    assert "cannot listen" in command("serve", "--config", old.file).stderr
    old.process.terminate()
    new = serve(**ports)
    assert (new.call(CHAT).body, new.page("/readyz").status) == (b"new", 200)
    gate.set()
    assert (finish_call(under_way).body, old.process.wait(30)) == (b"old", 0)


def test_a_stop_while_the_roots_are_being_read_exits_cleanly(serve, authority, tmp_path, cleanup):
    (tmp_path / "roots.pem").write_bytes(authority.cert_pem.bytes() * 3000)
    silent = cleanup(socket.create_server(("127.0.0.1", 0)))
    route = {"upstream": f"https://127.0.0.1:{silent.getsockname()[1]}"}
    for _ in range(3):
        proxy = serve(route, {"SSL_CERT_FILE": str(tmp_path / "roots.pem")})
        client = proxy.begin(CHAT)
        silent.accept()[0].close()
        client.close()
        proxy.process.terminate()
        assert proxy.process.wait(30) == 0


@pytest.mark.parametrize("timeout", ["attempt", "total"])
def test_an_answer_that_came_while_the_process_was_paused_is_no_timeout(serve, vendor, timeout):
    gate = threading.Event()
    vendor.play(after(gate, reply(200, "x" * 50_000)))
    proxy = serve({"timeouts": {timeout: "2s"}})
    client = proxy.begin(BATCHES)
    eventually(lambda: vendor.seen)
    proxy.process.send_signal(signal.SIGSTOP)
    gate.set()
    time.sleep(2.5)
    proxy.process.send_signal(signal.SIGCONT)
    assert finish_call(client).body == b"x" * 50_000
