"""Runs a client with an empty environment, and ends whatever it started."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from tests.compare.clients import Launch


def result_of(status: int | None, text: str) -> str:
    if status is None:
        return "waits"
    if status == 0 and "Hello" in text:
        return "ok"
    return "truncated" if status == 0 and "raises" not in text else "raises"


def run_client(launch: Launch, home: Path, patience: int) -> tuple[str, str]:
    """Gives its result, and the end of what it printed."""
    variables = {"HOME": str(home), "PATH": os.environ["PATH"], **launch.variables}
    with (home / "out").open("w+") as out, (home / "err").open("w+") as err:
        process = subprocess.Popen(
            launch.command,
            env=variables,
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        status = process.returncode
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    text = (home / "out").read_text()
    return result_of(status, text), (text + (home / "err").read_text())[-600:]
