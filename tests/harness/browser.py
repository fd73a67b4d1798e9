"""Headless Chromium, with nothing of its own that reaches a network, driven over its DevTools pipe."""

import base64
import json
import os
import subprocess

from tests.harness.proxy import eventually

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update
disable-sync hide-scrollbars remote-debugging-pipe"""


class Browser:
    def __init__(self, folder):
        browser = ["chromium", *(f"--{flag}" for flag in FLAGS.split()), f"--user-data-dir={folder / 'chromium'}"]
        browser += ["--no-sandbox"] * (os.geteuid() == 0)
        on_its_descriptors = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen([*on_its_descriptors, *browser], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.count, self.session = b"", 0, {}
        target = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.ask("Target.attachToTarget", targetId=target, flatten=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=60)  # it leaves when its pipe closes

    def ask(self, method, **params):
        self.count += 1
        self.process.stdin.write(
            json.dumps({"id": self.count, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                piece = self.process.stdout.read1()
                assert piece, "Chromium has left"
                self.unread += piece
            message, self.unread = self.unread.split(b"\0", 1)
            if (answer := json.loads(message)).get("id") == self.count:
                return answer["result"]

    def open(self, url, width=1280, height=800):
        self.ask("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.run("window.isOld = true")
        self.ask("Page.navigate", url=url)
        eventually(lambda: self.run("!window.isOld && document.querySelector('#recent *') !== null"))

    def run(self, script):
        return self.ask("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def text(self, selector="body"):
        return self.run(f"document.querySelector({selector!r})?.innerText") or ""

    def top_of(self, selector):
        return self.run(f"document.querySelector({selector!r}).getBoundingClientRect().top")

    def picture(self):
        return base64.b64decode(self.ask("Page.captureScreenshot")["data"])
