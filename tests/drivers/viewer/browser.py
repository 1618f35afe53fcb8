"""Drives headless Chromium through the DevTools protocol: JSON messages on two pipes, each ended by a zero byte."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from conftest import TIME_LIMIT

# Chromium's sandbox does not start as root. The page must work with no network.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1200,800"]
FLAGS += ["--remote-debugging-pipe", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def find_chromium():
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


class Browser:
    """One tab. `errors` collects uncaught exceptions, and whatever the page was refused."""

    def __init__(self, profile):
        # Chromium wants the pipes as descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", find_chromium(), *FLAGS]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={profile}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        self.unread, self.calls, self.session, self.errors = b"", 0, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIME_LIMIT)[0], "Chromium does not answer"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
            if message["params"].get("entry", {}).get("level", "error") == "error":
                self.errors.append(message["params"])
        return message

    def call(self, method, **params):
        self.calls += 1
        self.process.stdin.write(json.dumps(dict(id=self.calls, method=method, params=params, **self.session)).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path):
        self.session, self.errors = {}, []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log"):
            self.call(domain + ".enable")
        self.call("Page.navigate", url=path.resolve().as_uri())
        self.evaluate("new Promise(done => document.readyState === 'complete' ? done() : onload = () => done())")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def mouse(self, action, x, y, **more):
        self.call("Input.dispatchMouseEvent", type="mouse" + action, x=x, y=y, **more)

    def click(self, x, y, times=1):
        for count in range(1, times + 1):
            for action in ("Pressed", "Released"):
                self.mouse(action, x, y, button="left", clickCount=count)

    def drag(self, x, y, distance):
        self.mouse("Pressed", x, y, button="left", clickCount=1)
        self.mouse("Moved", x + distance, y, button="left")
        self.mouse("Released", x + distance, y, button="left", clickCount=1)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def frame_seconds(self):
        """Of trace.html, at best."""
        frame = "{ const start = performance.now(); draw(); performance.now() - start }"
        return min(self.evaluate(frame) for _ in range(5)) / 1000


if __name__ == "__main__":  # for perf/tracing.py
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Browser(folder) as browser:
        browser.call("Browser.getVersion")
        start = time.perf_counter()
        browser.open(Path(sys.argv[1]))
        print(time.perf_counter() - start, browser.frame_seconds())
        assert browser.errors == []
