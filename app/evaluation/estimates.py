"""What a trial shows of each model."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from app.errors import InvalidError, Notice
from app.evaluation.bootstrap import BootstrapErrors, bootstrap_errors
from app.evaluation.judgement import Assessment, assess
from app.evaluation.methods import Bootstrap
from app.evaluation.resampling import Round, Trial
from app.metrics.predictions import Predictions
from app.metrics.tally import Tally
from app.parallel import Progress, no_progress


class Estimate(Assessment):
    """How a model did in an evaluation."""

    refits: int = Field(description="The times that the whole recipe was repeated on part of the rows.")
    bootstrap: BootstrapErrors | None = Field(description="A bootstrap's estimates of the error rate.")


class Scorecard:
    """One entrant's results, kept round by round. The positive class is the first entrant's."""

    def __init__(self, trial: Trial, entrant: int) -> None:
        self._trial, self._entrant = trial, entrant
        self._model, self._cases = trial.entrants[entrant]
        self._positive = trial.entrants[0].model.positive
        self._judged = np.zeros(len(self._cases), dtype=np.bool_)
        self._optimisms: list[float] = []
        self.tallies: list[Tally] = []

    def record(self, found: Round) -> Predictions:
        """Returns the entrant's predictions, with any score rising with the common positive class."""
        predictions = found.predictions[self._entrant]
        if predictions.scores is not None and self._model.positive != self._positive:
            predictions = predictions._replace(scores=-predictions.scores)
        self.tallies.append(Tally.of(self._model.classes, self._positive, self._cases.y[found.rows], predictions))
        self._judged[found.rows] = True
        if found.optimisms:
            self._optimisms.append(found.optimisms[self._entrant])
        return predictions

    def conclude(self, warnings: Sequence[Notice] = ()) -> tuple[Estimate, Tally]:
        if not self.tallies:
            raise InvalidError("nothing_held_out", "Every sample drew every row. Use more `samples`.")
        pooled = Tally.pool(self.tallies, rows=int(self._judged.sum()))
        bootstrapped = isinstance(self._trial.method, Bootstrap)
        warnings = [*warnings, *self._trial.warnings(self._entrant)]
        found = assess(pooled, self.tallies, self._threshold(pooled), warnings, bootstrapped=bootstrapped)
        errors = self._bootstrap_errors(found.metrics.error) if bootstrapped else None
        return Estimate(**dict(found), refits=self._trial.refit_count, bootstrap=errors), pooled

    def _threshold(self, pooled: Tally) -> float | None:
        model = self._model
        if model.threshold is None or (pooled.scores and self._trial.refit_count and model.recipe.threshold is None):
            return None
        return model.threshold if model.positive == self._positive else 1 - model.threshold

    def _bootstrap_errors(self, out_of_bag: float) -> BootstrapErrors:
        own = Tally.of(self._model.classes, self._positive, self._cases.y, self._model.predict(self._cases.values))
        return bootstrap_errors(own.counts, out_of_bag, self._optimisms)


def evaluate(trial: Trial, warnings: Sequence[Notice] = (), progress: Progress = no_progress) -> tuple[Estimate, Tally]:
    """For a trial of one model."""
    scorecard = Scorecard(trial, 0)
    for found in trial.rounds(progress):
        scorecard.record(found)
    return scorecard.conclude(warnings)
