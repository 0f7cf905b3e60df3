"""Forward selection: features join one at a time, for as long as the best of the rest adds more than chance."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import special

from oddsmith.arrays import Floats
from oddsmith.classifiers.scorecard.binning import Outcomes
from oddsmith.errors import quote
from oddsmith.parallel import Progress, no_progress
from oddsmith.training.building.interactions import find_interactions
from oddsmith.training.building.working_model import Candidate, WorkingModel, correlations

FALSE_DISCOVERIES = 0.1  # the share of the kept features that may be noise
FALSE_ALARMS = 0.02  # the chance of keeping anything, if all are noise
LOOSEST_LEVEL = 0.1
TWIN_CORRELATION = 0.98
TWIN_LEVEL = 1e-4  # the p-value at which a kept feature's twin is kept as well
# Where this share of the candidates have power alone, and the rarer class has fewer rows, the rest may be weak.
RICH_SHARE, AMPLE_ROWS = 1 / 3, 5000


class ForwardSelection:
    """Grows a working model. `kept` holds the candidates that have joined, in order, each with its reason."""

    def __init__(self, candidates: Sequence[Candidate], outcomes: Outcomes, most: int | None, *, smooth: bool) -> None:
        self.candidates = candidates
        self.model = WorkingModel(outcomes, smooth=smooth)
        self.kept: dict[int, str] = {}
        self._gains: dict[int, float] = {}
        self._most = most or len(candidates)
        self._risks = np.array([it.risk for it in candidates])
        self._ranks = np.array([it.ranks for it in candidates])
        self._freedom = np.array([it.freedom for it in candidates])
        self._likeness = correlations(np.array([it.ranks if it.ranks.any() else it.risk for it in candidates]))
        self._alone = self._z = self._strengths()
        self.strongest_first: list[int] = np.argsort(-self._alone, kind="stable").tolist()

    def grow(self, required: Collection[str] = (), progress: Progress = no_progress) -> None:
        for index, candidate in enumerate(self.candidates):
            if candidate.feature.name in required:
                self.keep(index, "It is named in `keep`.")
        while len(self.kept) < self._most and (passing := list(filter(self._passes, self.strongest_first))):
            best = max(passing, key=self._z.__getitem__)
            what = "It adds the most to those before it" if self.kept else "It is the strongest alone"
            self.keep(best, f"{what} (z = {self._z[best]:.1f}).")
            progress(len(self.kept) / min(self._most, len(self.kept) + len(passing)))

    def add_interactions(self) -> None:
        """Keeps both features of each pair that adds more than chance, while there is room."""
        if len(self.kept) >= min(self._most, len(self.candidates)):
            return
        for pair in find_interactions(self.model, self.candidates, self.strongest_first):
            new = [index for index in pair if index not in self.kept]
            if len(self.kept) + len(new) <= self._most and not any(map(self._twin_of, new)):
                for index in new:
                    self.keep(index, f"It adds little alone, but more together with {self._name(sum(pair) - index)}.")

    def add_weak(self, up_to: int) -> None:
        """Keeps the best of the rest, where they are likelier weak than noise and the rows are too few to tell.

        A classifier that shrinks its effects loses less by such a feature's noise than by its absence.
        """
        is_rich = self.kept and np.mean(special.ndtr(-self._alone) < 0.05) >= RICH_SHARE
        if not is_rich or np.bincount(self.model.outcomes.positive).min() >= AMPLE_ROWS:
            return
        reason = "It may be weak rather than useless, as many of these columns tell something and the rows are few."
        while len(self.kept) < min(up_to, self._most):
            rest = [it for it in self.strongest_first if it not in self.kept and not self._twin_of(it)]
            if not (rest := [it for it in rest if self._freedom[it]]):
                return
            self.keep(max(rest, key=self._z.__getitem__), reason)

    def keep(self, index: int, reason: str) -> None:
        before = self.model.loss
        self.model.include(self.candidates[index])
        self.kept[index], self._gains[index] = reason, before - self.model.loss
        self._z = self._strengths()

    def carriers(self) -> list[int]:
        """Returns the first kept candidates, as far as they gained nine tenths of what all did."""
        gained = np.cumsum(list(self._gains.values()))
        return list(self._gains)[: int((gained >= 0.9 * gained[-1]).argmax()) + 1]

    def why_not(self, index: int) -> str:
        if self._passes(index):
            return f"It would add something (z = {self._z[index]:.1f}), but the limit is {self._most} features."
        if twin := self._twin_of(index):
            return f"It nearly repeats {twin}, which is kept."
        if self.kept and special.ndtr(-self._alone[index]) < self._level():
            return f"It has some power alone (z = {self._alone[index]:.1f}), but the kept features already tell that."
        return "It adds no more than chance would."

    def _strengths(self) -> Floats:
        """Returns each candidate's z, by a score test given the kept ones.

        Bins were fitted to these outcomes, which adds about one to their score for each degree of freedom.
        """
        scores, variances = self.model.scores(self._risks)
        z: Floats = (scores - self._freedom) / np.sqrt(variances + self._freedom)
        if self.kept and not self.model.smooth:
            return z
        scores, variances = self.model.scores(self._ranks)
        # Either direction of a trend counts, and so do the bins: three tries.
        best = np.maximum(z, np.abs(scores) / np.sqrt(variances))
        corrected: Floats = -special.ndtri_exp(np.minimum(special.log_ndtr(-best) + np.log(3), -1e-9))
        return corrected

    def _level(self) -> float:
        """Returns the p-value that the next feature must reach, by Benjamini and Gavrilov's adaptive rule."""
        step, tried = len(self.kept) + 1, len(self.candidates)
        if step == 1:
            return FALSE_ALARMS / tried
        return min(FALSE_DISCOVERIES * step / (tried + 1 - step * (1 - FALSE_DISCOVERIES)), LOOSEST_LEVEL)

    def _passes(self, index: int) -> bool:
        level = TWIN_LEVEL if self._twin_of(index) else self._level()
        return index not in self.kept and bool(special.ndtr(-self._z[index]) < level)

    def _twin_of(self, index: int) -> str | None:
        return next((self._name(it) for it in self.kept if self._likeness[index, it] >= TWIN_CORRELATION), None)

    def _name(self, index: int) -> str:
        return quote(self.candidates[index].feature.name)
