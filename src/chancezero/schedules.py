"""Settings that change in the course of a run. Internal."""

from collections.abc import Sequence

import numpy as np


def scheduled(values: Sequence[float], progress: float) -> float:
    """Straight lines through `values`, spread evenly from progress 0 to 1."""
    return float(np.interp(progress, np.linspace(0, 1, len(values)), values))
