"""What several measurements share. Each thing is made when first asked for, and ended with the run."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import data, rivals
from benchmarks.processes import Server
from benchmarks.service import Service, oddsmith

CONNECTIONS = 16
LARGE_ROWS = 1_000_000


class Stage(ExitStack):
    @cached_property
    def folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory("-bench")))

    @cached_property
    def service(self) -> Service:
        """Holds Default as `default`, and its logistic model as `logistic`."""
        return with_default(self.enter_context(oddsmith(self.folder / "store")))

    @cached_property
    def empty_route(self) -> Server:
        return self.enter_context(rivals.empty_route())

    @cached_property
    def mlserver(self) -> Server:
        return self.enter_context(rivals.mlserver(self.folder, CONNECTIONS))

    @cached_property
    def libraries(self) -> rivals.Libraries:
        return self.enter_context(rivals.libraries("scientific", "libraries"))

    @cached_property
    def credit_libraries(self) -> rivals.Libraries:
        return self.enter_context(rivals.libraries("credit", "credit"))

    def simulated_csv(self, rows: int = LARGE_ROWS) -> Path:
        path = self.folder / f"simulated-{rows}.csv"
        if not path.exists():
            data.write_simulated(path, rows)
        return path


def with_default(service: Service) -> Service:
    service.upload("default", data.DEFAULT_CSV)
    service.train("logistic", "default", type="logistic")
    service.server.wait_until_idle()
    return service
