import json
import pickle

import pytest

from app.jobs.queue import Queue
from app.settings import Settings


@pytest.fixture
def queue(tmp_path, fresh_backend):
    return Queue(Settings(store=tmp_path, **fresh_backend()))


def carrier(queue):
    return queue.consumer(print, 1).huey


def waiting(queue):
    return sorted(task.args[0] for task in carrier(queue).pending())


def test_sending_again_does_not_multiply_a_backlog(queue):
    queue.send("a")
    for _ in range(3):
        queue.send_missing(["a", "b"])
    assert waiting(queue) == ["a", "b"]


def test_messages_are_json_and_a_pickle_is_not_read(queue):
    queue.send("a")
    huey = carrier(queue)
    assert ["a"] in json.loads(huey.storage.dequeue())
    huey.storage.enqueue(pickle.dumps("b"))
    with pytest.raises(UnicodeDecodeError):
        huey.dequeue()


def test_a_damaged_queue_file_is_replaced(tmp_path):
    (tmp_path / "queue.db").write_bytes(b"not a database" * 100)
    queue = Queue(Settings(store=tmp_path))
    queue.send("a")
    assert waiting(queue) == ["a"]
