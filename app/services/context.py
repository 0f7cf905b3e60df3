"""What every use case works with."""

from dataclasses import dataclass
from functools import cache, cached_property

from app.jobs.children import ChildPool
from app.jobs.queue import Queue
from app.modelling.inputs.reading import Binder
from app.modelling.model import Model
from app.parallel import cores
from app.services.access.callers import Caller
from app.services.caches import RecentAnswers, SizedCache
from app.settings import Settings
from app.storage.store import Store


@dataclass(frozen=True)
class ServedModel:
    """A version, in memory and ready to score."""

    id: str
    name: str
    version: int
    model: Model
    binder: Binder


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = False
        self.store = Store(settings.store, settings.database_url)
        self.models: SizedCache[ServedModel] = SizedCache(settings.model_cache_bytes)
        self.version_ids: RecentAnswers[str] = RecentAnswers()
        self.callers: RecentAnswers[Caller] = RecentAnswers()
        # Apart, so that a large prediction never waits behind an upload or a plot.
        self.scorers = ChildPool(cores(), reuse=True)
        self.helpers = ChildPool(max(cores(), 4), reuse=False)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.settings)

    def __reduce__(self) -> tuple[object, tuple[Settings]]:
        """Passed to a child process, a context becomes that process's own."""
        return context_for, (self.settings,)


@cache
def context_for(settings: Settings) -> Context:
    return Context(settings)
