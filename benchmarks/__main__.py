"""`python -m benchmarks [NAME]...` prints a Markdown table of the named measurements, or of all."""

import shutil
from collections.abc import Callable, Iterator

import click
from threadpoolctl import threadpool_limits

from benchmarks import building, credit, decisions, in_process, levels, offline, policies, scale, serving, validation
from benchmarks.figures import BenchmarkError, Figure, print_table
from benchmarks.stage import Stage

MEASUREMENTS: dict[str, Callable[[Stage], Iterator[Figure]]] = {
    "decisions": policies.whole_decisions,
    "load": policies.loading,
    "one-row": serving.one_row,
    "peers": serving.one_row_peers,
    "classifiers": serving.one_row_others,
    "one-row-credit": serving.one_row_credit,
    "batches": serving.batches,
    "svm": in_process.svm_scoring,
    "resampling": in_process.resampling,
    "leave-one-out": in_process.leave_one_out,
    "cores": in_process.use_of_cores,
    "large-fit": in_process.large_fit,
    "segments": validation.segments_and_tests,
    "levels": levels.beside_glum,
    "levels-memory": levels.memory,
    "credit": credit.beside_peers,
    "trees": credit.tree_growing,
    "large-credit": credit.large_training,
    "auto": building.beside_peers,
    "wide": building.wide_export,
    "replay": scale.replay,
    "score-file": offline.memory,
    "upload": scale.upload,
    "under-load": scale.under_load,
    "growth": scale.growth,
    "footprint": scale.footprint,
    "log": decisions.recording,
    "large-log": decisions.large_log,
    "bulk-work": decisions.beside_bulk_work,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
def main(names: tuple[str, ...]) -> None:
    """Measure Oddsmith beside its baselines. Needs Linux, wrk and a quiet machine."""
    if not shutil.which("wrk"):
        raise click.ClickException("wrk generates the load, and is not installed.")
    try:
        # As in the service, which spreads work over the cores itself.
        with Stage() as stage, threadpool_limits(1):
            print_table(figure for name in names or MEASUREMENTS for figure in MEASUREMENTS[name](stage))
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
