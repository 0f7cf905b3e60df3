"""Taking a model file apart, and putting it together changed."""

import io
import json
from functools import lru_cache, reduce
from operator import getitem
from zipfile import ZIP_STORED, ZipFile

import numpy as np

MANIFEST = "model.json"


@lru_cache(maxsize=1)
def members(file):
    with ZipFile(io.BytesIO(file)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def with_members(file, changed, compression=ZIP_STORED):
    """None removes a member."""
    packed = io.BytesIO()
    with ZipFile(packed, "w", compression) as opened:
        for name, content in (members(file) | changed).items():
            if content is not None:
                opened.writestr(name, content)
    return packed.getvalue()


def manifest(file):
    return json.loads(members(file)[MANIFEST])


def with_value(file, path, value):
    document = manifest(file)
    reduce(getitem, path[:-1], document)[path[-1]] = value
    return with_members(file, {MANIFEST: json.dumps(document)})


def npy(array):
    written = io.BytesIO()
    np.save(written, array)
    return written.getvalue()
