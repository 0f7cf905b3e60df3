"""Callers who stall, overrun or hang up, at the level of the socket."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from oddsmith.limits import MIB
from tests.embedded import embedded
from tests.harness import STUDENT

PREDICT = b"POST /v1/models/default-risk/predict HTTP/1.1\r\nHost: localhost\r\n"
HEALTH = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
BODY = json.dumps({"rows": [STUDENT]}).encode()


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with embedded(
        tmp_path_factory.mktemp("impatient") / "store", example=True, stall_seconds=2, keep_alive_seconds=9
    ) as service:
        yield service


def connect(service):
    return socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60)


def request(body, headers=b""):
    return PREDICT + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def statuses(service, *parts, pause=0.0):
    """Those of every reply, until the service closes the connection."""
    with connect(service) as caller:
        for part in parts:
            caller.sendall(part)
            time.sleep(pause)
        return [int(reply[:3]) for reply in caller.makefile("rb").read().split(b"HTTP/1.1 ")[1:]]


def test_a_caller_who_stalls_is_dropped(impatient):
    stalls = {
        (): [],
        (PREDICT,): [408],
        (request(BODY)[:-1],): [408],
        (HEALTH, PREDICT): [200, 408],
        (HEALTH,): [200],
        (HEALTH, b"\r\n"): [200],
        (PREDICT + b"Content-Length: 999999999\r\n\r\n", b"{"): [413],
    }
    with ThreadPoolExecutor(len(stalls)) as pool:
        seen = pool.map(lambda parts: statuses(impatient, *parts, pause=0.5), stalls)
    assert list(seen) == list(stalls.values())


def test_a_trickle_is_a_stall(impatient):
    with pytest.raises(ConnectionError):
        statuses(impatient, PREDICT, *[b"a: b\r\n"] * 300, pause=0.1)


def test_a_slow_but_steady_caller_and_an_idle_one_are_kept(impatient):
    body = BODY.rjust(MIB)
    whole = request(body, b"Connection: close\r\n")
    pieces = [whole[start : start + MIB // 8] for start in range(0, len(whole), MIB // 8)]
    with ThreadPoolExecutor() as pool:
        steady = pool.submit(statuses, impatient, *pieces, pause=0.5)
        idle = pool.submit(statuses, impatient, HEALTH, *[b""] * 5, whole, pause=1)  # Past uvicorn's own five seconds.
    assert (steady.result(), idle.result()) == ([200], [200, 200])


def test_a_caller_who_does_not_read_is_dropped(impatient):
    with connect(impatient) as caller:
        caller.sendall(request(json.dumps({"rows": [STUDENT] * 100_000}).encode()))
        assert caller.recv(12) == b"HTTP/1.1 200"
        time.sleep(5)
        reply = b""
        with suppress(ConnectionError):
            reply = caller.makefile("rb").read()
    assert reply.count(b'"label"') < 100_000


def test_offers_of_an_upgrade_are_declined_in_a_pipeline(impatient):
    offers = [request(BODY, b"Connection: Upgrade\r\nUpgrade: %b\r\n" % name) for name in (b"h2c", b"websocket")]
    last = request(BODY, b"Connection: Upgrade, close\r\nUpgrade: h2c\r\n")
    assert statuses(impatient, b"".join([*offers, last])) == [200, 200, 200]


def test_a_refusal_is_heard_by_a_caller_who_asked_to_close(impatient):
    body = bytes(32 * MIB)
    head = b"POST /v1/models HTTP/1.0\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
    assert statuses(impatient, head + body) == [413]


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", 400),
        (b"nonsense\r\n\r\n", 400),
        ((PREDICT + b"a: ").ljust(2**19 + 1, b"b"), 431),
    ],
    ids=["tunnel", "nonsense", "endless header"],
)
def test_what_is_no_request(impatient, sent, status):
    assert statuses(impatient, sent) == [status]
