"""Headless Chromium, with nothing of its own that reaches a network."""

import os
import subprocess

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update
disable-sync hide-scrollbars virtual-time-budget=900"""


def render(url, folder, *options):
    browser = ["chromium", *(f"--{flag}" for flag in FLAGS.split()), f"--user-data-dir={folder / 'chromium'}"]
    browser += ["--no-sandbox"] * (os.geteuid() == 0)
    return subprocess.run([*browser, *options, url], capture_output=True, text=True, check=True, timeout=120).stdout
