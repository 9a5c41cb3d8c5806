"""From a model's q to the points that it really goes on to score, when it plays without search.

A chance of surviving is no number of points, and a sum of thousands of rewards that was learned by
bootstrapping lags far behind the truth. Both are in proportion to the points to come, by a factor
that depends on the stage of the game. That factor is measured on the model's own games. Internal.
"""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from chancezero import _engine
from chancezero.arrays import States, Trajectories, points_to_come
from chancezero.errors import RunError
from chancezero.files import cache_folder, write_atomically
from chancezero.games.folders import game_module
from chancezero.quantiles import Numbers
from chancezero.traits import Traits

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Fitted = TypeVar("_Fitted", bound="DataclassInstance")

GAMES = 250  # the opening's value then has a standard error of about 3%
_SEED = 2**63 + 1  # of games that no evaluation is likely to play
_FEWEST_GAMES = 5  # that reach a stage, for its factor to count
_MOST_STAGES = 2048
_ROUNDS = 1000  # between two looks at the games that have ended


@dataclass(frozen=True)
class Calibration:
    survival: bool
    factors: list[float]  # by stage, as far as enough games got
    beyond: float  # the factor of later stages

    def points(self, game: _engine.Game, states: States, q: Numbers) -> Numbers:
        """[states, actions]. No move is worth less than its reward, or than one of a lower q."""
        stage, unmerged = stages(game, states)
        # A q in points has counted the unmerged points already.
        fitted = np.interp(stage, range(len(self.factors)), self.factors) + self.survival * unmerged
        factor = np.where(stage < len(self.factors), fitted, self.beyond).clip(min=0)
        points = q * factor[:, None]
        if game_module(game.name, "stages"):  # elsewhere, later rewards may be negative
            _, rewards, places = game.afterstates(states)
            points.flat[places] = np.maximum(points.flat[places], rewards)
        no_better = (q[:, None, :] <= q[:, :, None]) & game.legal_moves(states)[:, None, :]
        return np.asarray(np.where(no_better, points[:, None, :], -np.inf).max(2))


def needs_calibration(game: _engine.Game, model: Traits) -> bool:
    """Points that were learned lag only in a game that is long enough to have stages."""
    return model.survival or (model.bootstrapped and game_module(game.name, "stages") is not None)


def fit(
    game: _engine.Game, model: _engine.Model, *, survival: bool, games: int = GAMES
) -> Calibration:
    # By stage: the points that followed the moves, their q, that times the unmerged points, and the
    # games that ended there.
    sums = np.zeros((4, _MOST_STAGES))
    for moves in greedy_games(game, model, games):
        q = moves["q"][np.arange(len(moves)), moves["action"]]
        stage, unmerged = stages(game, np.ascontiguousarray(moves["state"]))
        last = moves["last"]
        columns = points_to_come(moves["reward"], last), q, survival * q * unmerged, last
        places = stage.round().astype(int).clip(max=_MOST_STAGES - 1)
        sums += [np.bincount(places, column, _MOST_STAGES) for column in columns]
    points, values, owed, ends = sums
    reached = ends[::-1].cumsum()[::-1] >= min(_FEWEST_GAMES, games)
    known = np.flatnonzero(reached & (values > 0))
    if not known.size:  # an untrained model's values say nothing
        return Calibration(survival, [1.0], 1.0)
    factors = np.interp(range(known[-1] + 1), known, (points - owed)[known] / values[known])
    late = known[-1 - len(known) // 10 :]
    return Calibration(survival, factors.round(4).tolist(), points[late].sum() / values[late].sum())


def cached_fit(kind: type[_Fitted], key: object, fit_anew: Callable[[], _Fitted]) -> _Fitted:
    """Kept in the user's cache folder under the model's `key`, where a fault costs only time."""
    name = hashlib.sha256(repr((key, GAMES)).encode()).hexdigest()[:32]
    path = cache_folder() / f"{kind.__name__.lower()}-v1-{name}.json"
    with suppress(OSError, ValueError, TypeError):
        return kind(**json.loads(path.read_bytes()))
    if sys.stderr.isatty():
        print("Measuring the model on its own games. This happens once.", file=sys.stderr)
    fitted = fit_anew()
    with suppress(OSError, RunError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(asdict(fitted)).encode())
    return fitted


def greedy_games(game: _engine.Game, model: _engine.Model, games: int) -> Iterator[Trajectories]:
    options = _engine.SearchOptions()
    runner = game.runner(options, seed=_SEED, slots=GAMES, games=games, whole_games=True)
    while runner.playing:
        runner.run(model, _ROUNDS)
        yield from runner.take_trajectories()


def stages(game: _engine.Game, states: States) -> tuple[Numbers, Numbers]:
    """How far each state's game has come, and the points that its board has yet to bring."""
    module, nothing = game_module(game.name, "stages"), np.zeros(len(states))
    stage, unmerged = module.stages(states) if module else (nothing, nothing)
    return stage, unmerged
