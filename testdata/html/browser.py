"""Opens pages in a headless Chromium, and prints a line of JSON for what each one shows.

Standard input is a JSON list of visits. Each has a `page`, and may have `dark`, `scripts`, `width`,
`height`, a selector to `click`, text to `type` in the filter box, and a `screenshot` to save.
"""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OBSERVE = """(() => {
  const light = (color) => {
    const [r, g, b] = color.match(/[\\d.]+/g).map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (it) => {
    const color = getComputedStyle(it).backgroundColor;
    return color.startsWith("rgba") ? behind(it.parentElement) : light(color);
  };
  const contrast = (it) => {
    const pair = [light(getComputedStyle(it).color), behind(it)].map((it) => it + 0.05);
    return Math.max(...pair) / Math.min(...pair);
  };
  const bugs = [...document.querySelectorAll(".bug")].filter((it) => it.checkVisibility());
  const words = (bug) => [...bug.querySelectorAll("summary > span")].map((it) => it.textContent);
  const bar = (it) => [Math.floor(it.x.baseVal.value / 10), it.textContent];
  return {
    bugs: bugs.map((bug) => words(bug).join(" ")),
    bars: bugs.slice(0, 9).map((bug) => [...bug.querySelectorAll("rect")].map(bar)),
    text: document.body.innerText.slice(0, 9999),
    has_filter: document.querySelector("input").checkVisibility(),
    brightness: behind(document.body),
    contrast: Math.min(...[...document.querySelectorAll("body *")].slice(0, 999).map(contrast)),
    fits: document.documentElement.scrollWidth <= innerWidth,
  };
})()"""


class Browser:
    """Speaks the DevTools protocol over a pair of pipes."""

    def __init__(self, profile: str) -> None:
        names = ("chromium-headless-shell", "chromium", "google-chrome")
        program = next(filter(None, map(shutil.which, names)))
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--hide-scrollbars",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
        ]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium takes its commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2 </dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread = b""
        self.events: list[Json] = []
        self.session: Json = {}

    def receive(self) -> Json:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 16)
            if not more:
                sys.exit("the browser has gone")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: Json = json.loads(text)
        self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Json:
        assert self.process.stdin
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            sys.exit(f"{method}: {reply}")
        result: Json = reply["result"]
        return result

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply["result"].get("value")

    def click(self, selector: str) -> None:
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + 30, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)

    def seen(self, *methods: str) -> list[Json]:
        return [event for event in self.events if event.get("method") in methods]

    def visit(self, visit: Json) -> Json:
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        size = {"width": visit.get("width", 1000), "height": visit.get("height", 700)}
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if visit.get("dark") else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not visit.get("scripts", True))
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.events.clear()
        loader = self.call("Page.navigate", url=Path(visit["page"]).resolve().as_uri())["loaderId"]
        while not any(
            (event["params"]["loaderId"], event["params"]["name"]) == (loader, "load")
            for event in self.seen("Page.lifecycleEvent")
        ):
            self.receive()
        if "click" in visit:
            self.click(visit["click"])
        if "type" in visit:
            self.click("input")
            self.call("Input.insertText", text=visit["type"])
        shown: Json = self.evaluate(OBSERVE)
        if "screenshot" in visit:
            picture = self.call("Page.captureScreenshot")["data"]
            Path(visit["screenshot"]).write_bytes(base64.b64decode(picture))
        shown["requests"] = len(self.seen("Network.requestWillBeSent"))
        shown["problems"] = self.seen(
            "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"
        )
        return shown


def main() -> None:
    visits = json.load(sys.stdin)
    # A dialog that a page has opened would keep the browser from ever answering.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("the browser does not answer"))
    signal.alarm(240)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            for visit in visits:
                print(json.dumps(browser.visit(visit)))
        finally:
            browser.process.terminate()
            browser.process.wait()


main()
