import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.harness.proxy import BINARY, clean_environment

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
