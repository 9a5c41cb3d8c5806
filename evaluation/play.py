"""Playing a range of an evaluation's games in this process."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib import recfunctions

from chancezero.agents import Agent
from chancezero.arrays import Actions, Arrays, Results, Rows, concatenate
from chancezero.evaluation.luck import Replayed, luck, outcome_ranks
from chancezero.evaluation.regret import regret_columns
from chancezero.exact.model import ExactModel
from chancezero.games import as_variant, engine_game
from chancezero.loaded import LoadedModel
from chancezero.rules import Variant

_GAMES_REPLAYED = 256  # at once


@dataclass(frozen=True)
class Scores:
    """Of some games. A model with quantiles adds the column `rank`. Asking adds `luck`, and those
    of `regret_columns`."""

    results: Results  # a record a game, in order
    best_actions: Actions  # of the first game with the top score
    seconds: float  # spent playing, summed over the processes
    moves: Rows = field(default_factory=dict)  # if asked for: `action`, game after game

    @property
    def best(self) -> np.void:
        best: np.void = self.results[self.results["score"].argmax()]
        return best

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        """The parts are ranges that do not overlap."""
        parts = sorted(parts, key=lambda part: int(part.results["index"][0]))
        return cls(
            np.concatenate([part.results for part in parts]),
            max(parts, key=lambda part: float(part.best["score"])).best_actions,
            sum(part.seconds for part in parts),
            concatenate([part.moves for part in parts]),
        )


def play(
    game: str | Variant,
    agent: Agent,
    seed: int,
    indices: range,
    *,
    gpu: bool = False,
    with_luck: bool = False,
    regret: ExactModel | None = None,
    keep_moves: bool = False,
) -> Scores:
    """Game i depends on the seed and i, never on the other games."""
    for each in (agent.model, regret):
        if each and each.under(as_variant(game)) is not each:
            raise ValueError(f"{each} is not a solution of {game}")
    rules = engine_game(game)
    model = LoadedModel(rules, agent.model, gpu=gpu)
    model.warm_up()
    start = time.perf_counter()
    results, all_actions, _ = agent.search.play(rules, model, seed, indices)
    seconds = time.perf_counter() - start

    order = np.argsort(results["index"])
    ends = np.cumsum(results["moves"], dtype=np.int64)[order]
    results = results[order]

    def actions(row: int) -> Actions:
        return all_actions[ends[row] - results["moves"][row] : ends[row]]

    def studied(rows: range) -> Arrays:
        games = [Replayed.of(rules, seed, indices[row], actions(row)) for row in rows]
        columns = {name: study(rules, model, games).astype("f4") for name, study in studies.items()}
        return columns | (regret_columns(rules, regret, games) if regret else {})

    studies = {"rank": outcome_ranks} if agent.model.traits.quantiles else {}
    studies |= {"luck": luck} if with_luck else {}
    if studies or regret:
        rows, step = range(len(results)), _GAMES_REPLAYED
        columns = concatenate([studied(rows[first : first + step]) for first in rows[::step]])
        results = recfunctions.append_fields(
            results, [*columns], [*columns.values()], usemask=False
        )
    moves = {"action": np.concatenate([*map(actions, range(len(results)))])} if keep_moves else {}
    return Scores(results, actions(int(results["score"].argmax())).copy(), seconds, moves)
