"""Debian's Firefox, driven by WebDriver BiDi. Playwright can only drive a build of its own."""

import itertools
import json
import subprocess
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.harness import eventually, free_port

# With no DNS, it can reach nothing but an address such as 127.0.0.1.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Tab:
    """Elements are named by CSS selectors, and waited for."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def until(self, expression):
        """The expression's first true value, in whichever page has loaded by then."""
        return eventually(lambda: self._evaluate(expression).get("value"))

    def click(self, selector):
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": self._find(selector)}}
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, selector, keys):
        """In place of what the control holds. In a list, this chooses the option that starts so."""
        self._find(selector)
        self._evaluate(f"(it => {{ it.focus(); it.select?.() }})(document.querySelector({json.dumps(selector)}))")
        self._act("key", [{"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        self._call("input.setFiles", context=self._context, element=self._find(selector), files=[str(path)])

    def _find(self, selector):
        shown = f"(it => it?.offsetParent && (it.scrollIntoView(), it))(document.querySelector({json.dumps(selector)}))"
        return {"sharedId": eventually(lambda: self._evaluate(shown).get("sharedId"))}

    def _act(self, kind, actions):
        sources = [{"type": kind, "id": kind, "actions": actions}]
        self._call("input.performActions", context=self._context, actions=sources)

    def _evaluate(self, expression):
        loaded = f"document.readyState === 'complete' && ({expression})"
        target = {"context": self._context}
        with suppress(RuntimeError):  # The page was left meanwhile.
            return self._call("script.evaluate", expression=loaded, target=target, awaitPromise=False).get("result", {})
        return {}

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": (asked := next(self._ids)), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120))).get("id") != asked:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        if message["type"] == "error":
            raise RuntimeError(message)
        return message["result"]


@contextmanager
def firefox(executable, profile):
    port, log = free_port(), profile / "output.log"
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [executable, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", str(port)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            eventually(lambda: "WebDriver BiDi listening" in log.read_text(), 120)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
