"""What a search makes of a batch of states: every move's value, and the move it would play."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Flags, Floats, States
from chancezero.errors import UsageError
from chancezero.games import all_actions
from chancezero.loaded import LoadedModel

EngineOptions: TypeAlias = (
    _engine.DepthOptions | _engine.AlphaBetaOptions | _engine.MonteCarloOptions | _engine.UctOptions
)

_MOST_SECONDS = 10**6


def batch_of(states: Sequence[bytes]) -> States:
    """Of one state or more."""
    return np.frombuffer(b"".join(states), np.uint8).reshape(len(states), -1)


@dataclass(frozen=True)
class Analysis:
    """Of one state, by the names of its legal actions."""

    action: str | int  # the one that the search would play
    best: list[str | int]  # that one, and any that tie with it
    # One number each, or one for each of the model's `parts`, to be compared in that order.
    values: dict[str | int, tuple[float, ...]]
    samples: dict[str | int, Floats]  # a value a rollout; only from monte-carlo
    depth: int  # that it reached, in the player's moves
    nodes: int  # states visited, the root and the leaves included
    leaves: int  # states that the model or a rollout valued
    cut_short: bool  # by the limit in seconds

    @property
    def q(self) -> dict[str | int, float]:
        return {name: parts[0] for name, parts in self.values.items()}


@dataclass(frozen=True, eq=False)
class Analyses:
    """`Analysis` as arrays with a row a state. An illegal action's numbers are 0."""

    game: _engine.Game
    states: States
    legal: Flags
    values: NDArray[np.float64]  # [states, actions, parts]
    preference: NDArray[np.float64]  # [states, actions]: what the search maximises; mostly `q`
    best: Flags
    samples: list[Floats]  # each [actions, rollouts]
    depth: NDArray[np.int32]
    nodes: NDArray[np.uint64]
    leaves: NDArray[np.uint64]
    cut_short: NDArray[np.bool_]
    lots: NDArray[np.float64] = field(repr=False)  # in [0, 1): they break the ties

    @classmethod
    def blank(cls, game: _engine.Game, states: States) -> Analyses:
        legal, count = game.legal_moves(states), len(states)
        return cls(
            game,
            states,
            legal,
            values=np.zeros((*legal.shape, 1)),
            preference=np.zeros(legal.shape),
            best=np.zeros_like(legal),
            samples=[np.zeros((legal.shape[1], 0), np.float32)] * count,
            depth=np.zeros(count, np.int32),
            nodes=np.zeros(count, np.uint64),
            leaves=np.zeros(count, np.uint64),
            cut_short=np.zeros(count, bool),
            lots=np.zeros(count),
        )

    @property
    def q(self) -> NDArray[np.float64]:
        return self.values[..., 0]

    @cached_property
    def action(self) -> NDArray[np.int64]:
        """-1 where the game is over."""
        ties = self.best.sum(1)
        chosen = (self.best.cumsum(1) > (self.lots * ties)[:, None]).argmax(1)
        return np.where(ties > 0, chosen, -1)

    def preferring(self, preference: NDArray[Any]) -> Analyses:
        """The same values, for a search that chooses by something else."""
        masked = np.where(self.legal, preference, -np.inf)
        best = self.legal & (masked == masked.max(1, keepdims=True))
        return replace(self, preference=np.where(self.legal, masked, 0).astype(float), best=best)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, row: int) -> Analysis:
        if not self.legal[row].any():
            board = self.game.format_state(self.states[row].tobytes())
            raise UsageError(f"the game is over in {board}: no move is legal.")
        names, samples = all_actions(self.game), self.samples[row]
        actions = {names[action]: action for action in np.flatnonzero(self.legal[row])}
        return Analysis(
            names[self.action[row]],
            [name for name, action in actions.items() if self.best[row, action]],
            {name: tuple(self.values[row, action].tolist()) for name, action in actions.items()},
            {name: samples[action] for name, action in actions.items() if samples.size},
            int(self.depth[row]),
            int(self.nodes[row]),
            int(self.leaves[row]),
            bool(self.cut_short[row]),
        )


def analyse_in_engine(
    game: _engine.Game,
    options: _engine.SearchOptions | EngineOptions,
    model: LoadedModel,
    states: States,
    seed: int,
    seconds: float | None,
) -> Analyses:
    if seconds is not None and not 0 <= seconds <= _MOST_SECONDS:
        raise UsageError(f"the time limit is {seconds}. Give 0 to {_MOST_SECONDS:,} seconds.")
    found, samples = game.analyse(options, model.engine, states, seed % 2**64, seconds)
    actions = len(game.action_names)
    values = found["values"][..., : len(model.model.traits.parts) or 1]
    by_state = np.split(samples.reshape(-1, actions), np.cumsum(found["rollouts"]))[:-1]
    return Analyses(
        game,
        states,
        legal=game.legal_moves(states),
        values=values,
        preference=values[..., 0],
        best=found["best"].copy(),
        samples=[each.T for each in by_state],
        depth=found["depth"],
        nodes=found["nodes"],
        leaves=found["leaves"],
        cut_short=found["cut_short"],
        lots=found["lot"],
    )
