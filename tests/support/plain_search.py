"""Expectimax, minimax and eumr written plainly, on the public rules alone."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from chancezero.agents import make_agent
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import BuiltinModel
from chancezero.searches.analysis import batch_of


@dataclass
class PlainSearch:
    """Values are tuples, compared in order. Fractions keep a tie between two averages exact."""

    game: Any
    leaf: Any  # (state, action) -> value
    ranks: bool = False
    final: Any = lambda state: (0,)
    worst_draw: bool = False
    cutoff: float = 0
    nodes: int = 0

    def values(self, state, depth, reach=1.0):
        self.nodes += 1
        if depth == 1 or reach < self.cutoff:
            return {action: self.leaf(state, action) for action in self.game.actions(state)}
        return {action: self._q(state, action, depth, reach) for action in self.game.actions(state)}

    def _q(self, state, action, depth, reach):
        afterstate, reward = self.game.apply(state, action)
        chances, values = [], []
        for following, chance in self.game.outcomes(afterstate):
            moves = self.values(following, depth - 1, reach * chance)
            values.append(max(moves.values()) if moves else self.final(following))
            chances.append(Fraction(chance).limit_denominator(1000))
        if self.worst_draw:
            first, *rest = min(values)
        else:
            first, *rest = (
                sum(chance * part for chance, part in zip(chances, parts, strict=True))
                for parts in zip(*values, strict=True)
            )
        return (first if self.ranks else first + reward, *rest)


def rows_of(game, position):
    return [[int(tile) for tile in row.split()] for row in game.format(position).split("/")]


def eumr(rows):
    tiles = Counter(tile for row in rows for tile in row)
    empty = tiles.pop(0, 0)
    uniform = sum(count * (count - 1) // 2 for count in tiles.values())
    monotone = 0
    for _ in range(4):
        lines = [*rows, *zip(*rows, strict=True)]
        monotone = max(monotone, sum(a >= b for line in lines for a, b in pairwise(line)))
        rows = list(zip(*rows[::-1], strict=True))
    return empty, uniform, monotone


def analyse(game, search, model, state, seed=0):
    """`game` is a name or a variant, `model` a model or a built-in's name, and `state` text."""
    rules = engine_game(game)
    agent = make_agent(game, search, BuiltinModel(model) if isinstance(model, str) else model)
    states = batch_of([rules.parse(state)])
    return search.analyse(rules, LoadedModel(rules, agent.model), states, seed=seed)[0]
