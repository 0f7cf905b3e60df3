"""Rows and files to put in a store."""

from contextlib import contextmanager

from app.storage.tables import ReportRow


def report():
    return ReportRow(kind="scoring", document={}, created_by="test")


@contextmanager
def sealed(store, content=b"content"):
    with store.files.scratch() as scratch:
        (scratch / "file").write_bytes(content)
        yield store.files.seal(scratch / "file")


def add_report(store, content=b"content"):
    row = report()
    with sealed(store, content) as file, store.write() as session:
        store.files.add(session, row, file)
    return row
