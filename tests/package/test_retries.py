"""`oddsmith.Client` behind a proxy that fails."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import oddsmith
from tests.embedded import run_command
from tests.harness import DEFAULT_CSV, STUDENT, fresh_name

LOSE_REPLY = "lose the reply"


class Relay(BaseHTTPRequestHandler):
    """Passes requests on, but meets the first POSTs with the server's `faults`."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        fault = self.server.faults.pop(0) if self.command == "POST" and self.server.faults else None
        self.server.posts += self.command == "POST"
        if isinstance(fault, int):
            return self.answer(fault, "text/html", b"<h1>The proxy's own page</h1>")
        if isinstance(fault, dict):
            return self.answer(fault["status"], "application/problem+json", json.dumps(fault).encode())
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        reply = self.server.upstream.request(self.command, self.path, headers=headers, content=body)
        return None if fault else self.answer(reply.status_code, reply.headers["content-type"], reply.content)

    do_GET = do_POST = relay  # noqa: N815

    def answer(self, status, media_type, content):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        if status == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def proxy(service, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.upstream, server.faults, server.posts, server.pauses = service.http, [], 0, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": server.pauses.append}))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with oddsmith.Client(server.url, retries=2) as server.client:
            yield server
        server.shutdown()


def test_a_lost_reply_makes_nothing_twice(proxy, client):
    name = fresh_name()
    proxy.faults += [LOSE_REPLY, 504]
    dataset = proxy.client.upload(DEFAULT_CSV, name)
    assert [(it["id"], it["rows"]) for it in client.datasets() if it["name"] == name] == [(dataset["id"], 10_000)]
    proxy.faults += [LOSE_REPLY, LOSE_REPLY]
    assert [proxy.client.train(name, dataset, "default", "logistic")] == client.versions(name)
    assert proxy.posts == 6


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (LOSE_REPLY, "connection_broken"),
        (504, "proxy_error"),
        *(({"status": 503, "code": code, "detail": ""}, code) for code in ("log_too_slow", "not_recorded")),
    ],
)
def test_rows_that_may_have_been_decided_are_not_sent_again(proxy, default_model, fault, code):
    proxy.faults.append(fault)
    with pytest.raises(oddsmith.OddsmithError) as raised:
        proxy.client.predict(default_model, [STUDENT])
    assert (raised.value.code, proxy.posts) == (code, 1)


def test_a_busy_service_is_given_the_time_that_it_asks_for(proxy, default_model):
    proxy.faults += [429, 429]
    assert proxy.client.predict(default_model, [STUDENT])[0]["label"] == "No"
    assert proxy.pauses == [7, 7]
    proxy.faults += [503] * 4
    with pytest.raises(oddsmith.OddsmithError, match="503"):
        proxy.client.predict(default_model, [STUDENT])
    assert proxy.faults == [503]


def test_a_proxys_own_size_limit_is_named(proxy, service):
    proxy.faults.append(413)
    done = run_command(service, "train", DEFAULT_CSV, "-t", "default", url=proxy.url)
    assert (done.returncode, proxy.posts) == (1, 1)
    assert "proxy in front of the service refused the request as too large" in done.stderr
    assert "ODDSMITH_URL" not in done.stderr
