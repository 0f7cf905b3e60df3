"""Work that takes a known amount of memory, for child processes to import."""

import os
import time

import numpy as np
import polars as pl

from app.jobs import ledger
from app.jobs.memory import growth_limited_to
from app.storage.store import Store
from oddsmith.limits import MIB
from tests.harness import eventually


def take(library, size):
    with growth_limited_to(512 * MIB):
        return len(
            np.ones(size, np.uint8)
            if library == "numpy"
            else pl.Series([1], dtype=pl.UInt8).extend_constant(2, size - 1).rechunk()
        )


def perform(settings, claim):
    store = Store.of(settings)
    with store.read() as session:
        payload = claim.job(session).payload
    (settings.store / f"began-{os.getpid()}").touch()
    eventually(lambda: len(list(settings.store.glob("began-*"))) > 1)
    meal = np.ones(payload["mib"] * MIB, np.uint8)
    time.sleep(payload.get("seconds", 2))
    with store.write() as session:
        ledger.succeed(claim.job(session), {"bytes": len(meal)})
