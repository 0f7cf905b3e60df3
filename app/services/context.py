"""What every use case works with."""

from functools import cache, cached_property

from app.jobs.pool import ChildPool
from app.jobs.queue import Queue
from app.services.access import callers
from app.services.access.callers import Caller
from app.services.access.confinement import ReferenceCache
from app.services.caches import RecentAnswers, SizedCache
from app.services.decisions.recorder import LogColumns, Recorder
from app.services.registry.served import ServedModel
from app.settings import Settings
from app.storage.store import Store
from oddsmith.parallel import cores


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = False
        self.store = Store.of(settings)
        self.models: SizedCache[ServedModel] = SizedCache(settings.model_cache_bytes)
        self.version_ids = ReferenceCache(settings.outage_seconds)
        self.callers: RecentAnswers[Caller] = RecentAnswers(settings.outage_seconds)
        self.log_columns: RecentAnswers[LogColumns] = RecentAnswers(settings.outage_seconds)
        self.recorder = Recorder(self.store, settings.log_backlog_rows, settings.log_wait_seconds)

    @cached_property
    def scorers(self) -> ChildPool:
        """Apart from `helpers`, so that a large prediction never waits behind an upload or a plot."""
        return ChildPool(cores(), reuse=True)

    @cached_property
    def helpers(self) -> ChildPool:
        return ChildPool(max(cores(), 4), reuse=False)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.settings)

    def __reduce__(self) -> tuple[object, tuple[Settings, Caller]]:
        """Passed to a child process, a context becomes that process's own, and is confined as the caller is."""
        return _in_child, (self.settings, callers.current())


def _in_child(settings: Settings, caller: Caller) -> Context:
    callers.set_current(caller)
    return context_for(settings)


@cache
def context_for(settings: Settings) -> Context:
    return Context(settings)
