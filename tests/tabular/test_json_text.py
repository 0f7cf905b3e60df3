"""Measuring JSON before it is parsed."""

import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.tabular.readers import json_text

TEXT = st.text('[]{}"\\a', max_size=4)
DOCUMENTS = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=12
)


def containers_at(value, depth):
    if isinstance(value, str):
        return 0
    return (
        1
        if depth == 1
        else sum(containers_at(it, depth - 1) for it in (value.values() if isinstance(value, dict) else value))
    )


@settings(max_examples=80, derandomize=True, database=None, deadline=None)
@given(DOCUMENTS, st.integers(1, 9))
def test_containers_are_counted_wherever_the_blocks_are_cut(document, block):
    with patch.object(json_text, "_BLOCK_BYTES", block):
        for depth in (1, 2, 3):
            assert json_text.count_containers(json.dumps(document).encode(), depth, 99) == containers_at(
                document, depth
            )


def test_counting_stops_early():
    assert 10 < json_text.count_containers(b"[" + b"{}," * 10**6 + b"{}]", 2, stop_after=10) < 10**5
