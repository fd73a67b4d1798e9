import os
import pty
import shlex
import signal
import subprocess
import sys

import pytest

from tests.harness.proxy import BINARY, clean_environment, eventually
from tests.harness.vendor import Vendor, reply

COUNT_INTERRUPTS = """
import os, signal, sys
if sys.argv[1] == "own group":
    os.setpgid(0, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
while signal.sigtimedwait([signal.SIGINT, signal.SIGUSR1], 30).si_signo == signal.SIGINT:
    print("interrupted", flush=True)
"""


@pytest.mark.parametrize("group", ["our group", "own group"])
def test_ctrl_c_reaches_the_command_once(tmp_path, group):
    keyboard, terminal = pty.openpty()
    command = [
        "setsid",
        "--ctty",
        BINARY,
        "run",
        "--data-dir",
        tmp_path,
        "--",
        sys.executable,
        "-c",
        COUNT_INTERRUPTS,
        group,
    ]
    with subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.PIPE, env=clean_environment(), cwd=tmp_path
    ) as run:
        assert run.stdout.readline() == b"ready\n"
        os.write(keyboard, b"\x03")
        assert run.stdout.readline() == b"interrupted\n"
        run.send_signal(signal.SIGUSR1)
        assert (run.stdout.read(), run.wait()) == (b"", 0)
    os.close(keyboard)
    os.close(terminal)


CALLS = """
import os, sys, termios, tty, urllib.request as web
def call():
    web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model": "m"}').read()
"""
PRINTS = """
for n in range(60):
    call()
    print("line", n)
input()
print("the end")
"""
DRAWS = """
import time
modes = termios.tcgetattr(0)
time.sleep(0.3)
tty.setraw(0)
print("\\033[2J\\033[24;1Hmy own screen", end="", flush=True)
call()
time.sleep(1)
print("!", end="", flush=True)
sys.stdin.read(1)
termios.tcsetattr(0, termios.TCSADRAIN, modes)
print()
"""


class Terminal:
    """`run --progress` in a shell under tmux, with 24 rows, before a vendor whose first answer is a 500."""

    def __init__(self, folder, cleanup, program):
        vendor = cleanup(Vendor())
        vendor.play(reply(500, headers={"retry-after-ms": 1}), reply(body={"usage": {"prompt_tokens": 10}}))
        (folder / "program.py").write_text(CALLS + program)
        self.folder, self.variables = folder, clean_environment(OPENAI_BASE_URL=vendor.url)
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "bash --norc")
        self.enter(shlex.join([BINARY, "run", "--progress", "--data-dir", ".", "--", sys.executable, "program.py"]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *words):
        command = ["tmux", "-f", os.devnull, "-S", "socket", *words]
        return subprocess.check_output(command, env=self.variables, cwd=self.folder, text=True)

    def enter(self, line=""):
        self.tmux("send-keys", line, "Enter")

    def rows_once(self, words, *options):
        return eventually(
            lambda: words in (text := self.tmux("capture-pane", "-p", *options)) and text, pause=0.05
        ).splitlines()

    def all_text_after_enter(self):
        self.enter()
        return "\n".join(self.rows_once("backstop: ", "-J", "-S", "-"))


def test_progress_keeps_the_last_row_under_a_program_that_prints(tmp_path, cleanup):
    terminal = cleanup(Terminal(tmp_path, cleanup, PRINTS))
    terminal.rows_once("line 59")
    rows = terminal.rows_once("60 done")
    assert rows[:-1] == [f"line {n}" for n in range(38, 60)] + [""]
    assert rows[-1].startswith("60 done, 0 under way, 0 waiting, 0 failed, 600 tokens, ")
    terminal.tmux("send-keys", "C-z")
    assert "60 done" not in "".join(terminal.rows_once("Stopped"))
    terminal.enter("fg")
    terminal.rows_once("60 done")
    text = terminal.all_text_after_enter()
    assert (text.count("call id="), "500 in" in text, "60 done" in text, "60 calls" in text) == (1, True, False, True)


def test_nothing_is_written_over_a_program_that_draws_its_own_screen(tmp_path, cleanup):
    terminal = cleanup(Terminal(tmp_path, cleanup, DRAWS))
    assert terminal.rows_once("screen!") == [""] * 23 + ["my own screen!"]
    assert "500 in" in terminal.all_text_after_enter()
