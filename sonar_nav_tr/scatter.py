"""How noisy fixes really are, measured from what the filter leaves unexplained of them.

The noise that is modelled allows for poor seabed and a poor sonar. This is the surveyor's variance
factor: the squared residuals over the number of redundant measurements.
"""

from typing import NamedTuple

import numpy as np

_MEMORY = 0.9
"""The share of the earlier residuals that is left after a fix."""
_LEAST_FACTOR = 0.05
"""Some of a fix's error is shared by its neighbours, and never shows in the residuals."""


class Scatter(NamedTuple):
    """It starts as if one fix had been as noisy as was modelled."""

    squares: float = 3.0
    redundancy: float = 3.0

    @property
    def factor(self) -> float:
        """On the modelled covariance of a fix. Fixes that are worse than that raise a doubt."""
        return min(max(self.squares / self.redundancy, _LEAST_FACTOR), 1.0)

    def after(
        self, innovation: np.ndarray, predicted: np.ndarray, modelled: np.ndarray
    ) -> "Scatter":
        """`predicted` is the covariance of the prediction, and `modelled` that of the fix."""
        noise = self.factor * modelled
        unexplained = noise @ np.linalg.inv(predicted + noise)
        residual = unexplained @ innovation
        return Scatter(
            _MEMORY * self.squares + float(residual @ np.linalg.solve(modelled, residual)),
            _MEMORY * self.redundancy + float(np.trace(unexplained)),
        )
