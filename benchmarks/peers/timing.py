"""Timed calls of a peer's functions: one JSON question in on each line, one answer out."""

import json
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

# What a function gives once it has prepared, untimed: the work to time, and a way to read its result.
Prepared = tuple[Callable[[], Any], Callable[[Any], Any]]


def answer_calls(*functions: Callable[..., Prepared]) -> None:
    by_name = {function.__name__: function for function in functions}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        work, read = by_name[name](*arguments)
        started = perf_counter()
        result = work()
        print(json.dumps([1000 * (perf_counter() - started), read(result)]), flush=True)
