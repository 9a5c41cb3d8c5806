"""Playing a range of an evaluation's games in this process."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib import recfunctions

from chancezero.agents import Agent
from chancezero.arrays import Actions, Results
from chancezero.evaluation.hindsight import Replayed, luck, outcome_ranks
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.rules import Variant

_GAMES_IN_HINDSIGHT = 256  # at once


@dataclass(frozen=True)
class Scores:
    """Of some games. A model with quantiles adds the column `rank`, and asking for it `luck`."""

    results: Results  # a record a game, in order
    best_actions: Actions  # of the first game with the top score
    seconds: float  # spent playing, summed over the processes

    @property
    def best(self) -> np.void:
        best: np.void = self.results[self.results["score"].argmax()]
        return best

    @property
    def evaluations(self) -> int:
        """The states that the model or a rollout valued."""
        return int(self.results["evaluations"].sum())

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        """The parts are ranges that do not overlap."""
        parts = sorted(parts, key=lambda part: int(part.results["index"][0]))
        return cls(
            np.concatenate([part.results for part in parts]),
            max(parts, key=lambda part: float(part.best["score"])).best_actions,
            sum(part.seconds for part in parts),
        )


def play(
    game: str | Variant,
    agent: Agent,
    seed: int,
    indices: range,
    *,
    gpu: bool = False,
    with_luck: bool = False,
) -> Scores:
    """Game i depends on the seed and i, never on the other games."""
    rules = engine_game(game)
    model = LoadedModel(rules, agent.model, gpu=gpu)
    model.warm_up()
    start = time.perf_counter()
    results, all_actions = agent.search.play(rules, model, seed, indices)
    seconds = time.perf_counter() - start

    order = np.argsort(results["index"])
    ends = np.cumsum(results["moves"], dtype=np.int64)[order]
    results = results[order]

    def actions(row: int) -> Actions:
        return all_actions[ends[row] - results["moves"][row] : ends[row]]

    studies = {"rank": outcome_ranks} if agent.model.traits.quantiles else {}
    studies |= {"luck": luck} if with_luck else {}
    columns = {name: np.empty(len(results), np.float32) for name in studies}
    for first in range(0, len(results) if studies else 0, _GAMES_IN_HINDSIGHT):
        rows = range(first, min(first + _GAMES_IN_HINDSIGHT, len(results)))
        games = [Replayed.of(rules, seed, indices[row], actions(row)) for row in rows]
        for name, study in studies.items():
            columns[name][first : rows.stop] = study(rules, model, games)
    for name, column in columns.items():
        results = recfunctions.append_fields(results, name, column, usemask=False)
    return Scores(results, actions(int(results["score"].argmax())).copy(), seconds)
