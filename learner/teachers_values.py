"""What a value net can learn from a teacher's games."""

import numpy as np

from chancezero.arrays import Floats, Rows, one_hot, points_to_come

# As a share of the points to come. Their luck is of that size, and would drown a narrow margin.
_MARGIN = 0.5


def teachers_values(games: Rows, horizon: int | None = None) -> Floats:
    """A target for the q of every move, [positions, actions]. Those of illegal moves mean nothing.

    A teacher's own values are free of the luck of its game. Where it has none, the move played is
    worth the points that followed, and the others a margin less, so that the best value imitates
    the teacher (as in Hester et al., arXiv:1704.03732). With a `horizon`, the same goes for how
    long it survived.
    """
    q, future = games["q"], games["future"]
    if horizon:
        lasted = points_to_come((~games["last"]).astype(np.float32), games["last"])
        q, future = np.full_like(q, np.nan), 1 - (1 - 1 / horizon) ** lasted
    margins = np.float32(_MARGIN) * abs(future)[:, None] * ~one_hot(games["action"], q.shape[1])
    return np.where(np.isnan(q), future[:, None] - margins, q)
