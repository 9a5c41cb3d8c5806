"""What an agent makes of a position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, isclose

import numpy as np

from chancezero.agents import Agent
from chancezero.arrays import Flags, Floats
from chancezero.games import all_actions, engine_game
from chancezero.games.own import is_own
from chancezero.loaded import LoadedModel
from chancezero.quantiles import Numbers, levels
from chancezero.records import Action, printable
from chancezero.rules import Variant
from chancezero.searches.analysis import Analyses, batch_of
from chancezero.viewer.endgame import chances_of_moves
from chancezero.viewer.live_game import LiveGame

LIKELY = {"low": 0.1, "median": 0.5, "high": 0.9}  # the levels of the quantiles that are shown
_EXACT_QUANTILES = 2005  # so many put one at each of those levels, and no score is interpolated


@dataclass(frozen=True)
class Advice:
    """Each mapping has the legal moves, the best first, or is empty if the agent has no such."""

    best: Action
    values: dict[Action, float]
    points: bool  # whether the values are the points still to come; otherwise they only rank
    parts: dict[Action, dict[str, float]]  # of a value that is several numbers, as in `eumr`
    quantiles: dict[Action, Numbers]  # of the points still to come, ascending
    samples: dict[Action, Floats]  # of `monte-carlo`, one for each rollout
    depth: int
    cut_short: bool  # by the time limit
    by: str  # the name to show it under, which says so if it was cut short
    # In a solved endgame: the chance of each sum of points to come.
    chances: dict[Action, dict[float, float]] = field(default_factory=dict)


class Adviser:
    """An agent with its model loaded, under the rules of one game."""

    def __init__(self, variant: Variant, agent: Agent, name: str) -> None:
        self.variant = variant
        self.agent = agent
        self.name = printable(name)
        self.game = engine_game(variant)
        self.model = LoadedModel(self.game, agent.model)

    @property
    def points(self) -> bool:
        """Whether its values are points. Otherwise they only rank the moves."""
        return (
            self.agent.model.traits.points and getattr(self.agent.search, "measure", "") != "tiles"
        )

    def warm_up(self) -> None:
        self.model.warm_up()
        self.model.calibrate()

    def analyse(
        self,
        states: Sequence[bytes],
        scores: Sequence[float],
        *,
        seconds: float | None = None,
        opening: bytes | None = None,
        seed: int = 0,
    ) -> Analyses:
        """`scores` are the points made so far, and `seconds` limits the whole call."""
        return self.agent.search.analyse(
            self.game,
            self.model,
            batch_of(states),
            seed=seed % 2**64,
            seconds=seconds,
            scores=np.array(scores),
            opening=opening,
        )

    def solved(self, analyses: Analyses) -> Flags:
        """Whether each state's values are exact, because the search reached every end."""
        can_solve = self.agent.search.solves_endgames and self.game.lists_outcomes
        return np.asarray((analyses.leaves == 0) & can_solve)

    def advise(
        self,
        state: bytes,
        score: float = 0,
        seconds: float | None = None,
        *,
        quantiles: bool = True,
        opening: bytes | None = None,
        seed: int = 0,
    ) -> Advice:
        """Raises UsageError if the game is over."""
        analyses = self.analyse([state], [score], seconds=seconds, opening=opening, seed=seed)
        analysis, traits = analyses[0], self.agent.model.traits
        moves = sorted(analysis.values, key=analysis.values.__getitem__, reverse=True)
        moves.sort(key=lambda move: move != analysis.action)
        # The search takes sums that differ by their rounding for a tie, so they are shown as one.
        q, chosen = analysis.q, analysis.q[analysis.action]
        q |= {move: chosen for move in analysis.best if isclose(q[move], chosen)}
        names, spreads, chances = all_actions(self.game), {}, {}
        if quantiles and self.solved(analyses)[0]:
            chances = {names[at]: each for at, each in chances_of_moves(self.game, state).items()}
            spreads = {move: _quantiles_of(each) for move, each in chances.items()}
        elif quantiles and traits.quantiles:
            table = self.model.quantiles(batch_of([state]))[0].clip(least_points(self.variant))
            spreads = dict(zip(names, table, strict=True))
        return Advice(
            best=analysis.action,
            values={move: q[move] for move in moves},
            points=self.points,
            parts={
                move: dict(zip(traits.parts, analysis.values[move], strict=True))
                for move in moves
                if traits.parts
            },
            quantiles={move: spreads[move] for move in moves if spreads},
            samples={move: analysis.samples[move] for move in moves if analysis.samples},
            depth=analysis.depth,
            cut_short=analysis.cut_short,
            by=f"{self.name}, cut short" if analysis.cut_short else self.name,
            chances={move: chances[move] for move in moves if chances},
        )

    def move_in(self, live: LiveGame) -> None:
        """Makes the game's next move."""
        # A search that samples does so as in a review, which then finds no mistake.
        seed = live.seed + live.count if self.agent.search.at_random else 0
        analyses = self.analyse([live.state], [live.score], opening=live.states[0], seed=seed)
        live.move(analyses[0].action)


def least_points(variant: Variant) -> float:
    """That the rest of a game can bring. Only a user's game may lose points."""
    return -inf if is_own(variant.name) else 0


def _quantiles_of(chances: dict[float, float]) -> Floats:
    below = np.cumsum(list(chances.values()))
    return np.array(list(chances), np.float32)[below.searchsorted(levels(_EXACT_QUANTILES))]
