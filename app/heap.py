"""Keeping what a process loads at its start out of the garbage collector's sight."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def permanent() -> Iterator[None]:
    """What exists at the end of this block is never looked through again.

    A full collection over the libraries' objects stalls every request for a tenth of a second. In a forked child it
    also copies each page that it visits."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
