"""How far a game of 2048 has come, for the calibration of a model's values."""

import numpy as np

from chancezero.arrays import States
from chancezero.quantiles import Numbers


def stages(states: States) -> tuple[Numbers, Numbers]:
    """Each state's stage, which grows with the sum of its tiles, and the points that it has yet to
    collect by merging them, counted as if they could become one tile. No move changes the sum."""
    tiles = np.where(states > 0, np.exp2(states, dtype=float), 0)
    total = tiles.sum(1).clip(min=1)
    return 2 * np.sqrt(total), total * np.log2(total) - (tiles * states).sum(1)
