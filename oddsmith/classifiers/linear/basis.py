"""The columns on which a logistic regression is solved."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.numerics.arithmetic import Scaling, thinned
from oddsmith.classifiers.numerics.normals import first_dependent, mean_and_scatter

MAX_CONDITION = 1e6


@dataclass(frozen=True, eq=False)
class Basis:
    """Columns on which Newton's method is well conditioned: [1, z], or for nearly collinear data [1, z] @ rotation."""

    scaling: Scaling
    rotation: Floats | None = None

    @classmethod
    def of(cls, x: Floats, ridge: float) -> Self:
        scaling = Scaling.of(x)
        if ridge > 0:
            return cls(Scaling(scaling.centre, np.hypot(scaling.scale, np.sqrt(ridge / len(x)))))
        sample = scaling.apply(thinned(x, max(1000, 4 * x.shape[1])))
        sample = sample[:, np.ptp(sample, axis=0) > 0]
        spectrum = np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(sample.T))) if sample.size else np.ones(1)
        if spectrum[0] * MAX_CONDITION > spectrum[-1]:
            return cls(scaling)
        mean, scatter = mean_and_scatter(x, np.arange(len(x)), scaling)
        if first_dependent(scatter) is not None:
            return cls(scaling)
        rotation = np.eye(len(mean) + 1)
        rotation[1:, 1:] = np.linalg.inv(scatter) * np.sqrt(len(x))
        rotation[0, 1:] = -mean @ rotation[1:, 1:]
        return cls(scaling, rotation)

    def columns(self, x: Floats) -> Floats:
        """(q, n): transposed, so that weighting the rows runs along memory."""
        z = np.empty((x.shape[1] + 1, len(x)))
        z[0], z[1:] = 1, x.T
        z[1:] -= self.scaling.centre[:, None]
        z[1:] *= 1 / self.scaling.scale[:, None]
        return z if self.rotation is None else self.rotation.T @ z

    def unrotate(self, coefficients: Floats) -> Floats:
        """Coefficients (q, k) on these columns, as coefficients on [1, z]."""
        return coefficients if self.rotation is None else self.rotation @ coefficients

    def express(self, on_x: Floats) -> Floats:
        """Coefficients (q, k) on [1, x], as coefficients on these columns."""
        on_z = np.vstack([on_x[0] + self.scaling.centre @ on_x[1:], on_x[1:] * self.scaling.scale[:, None]])
        return on_z if self.rotation is None else np.linalg.solve(self.rotation, on_z).astype(np.float64)
