"""What a search in Python works with: batches of states, and its decision for each root."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chancezero.arrays import Flags, Floats, States, one_hot
from chancezero.errors import UsageError
from chancezero.games import unpack_position
from chancezero.loaded import LoadedModel

Seeds = NDArray[np.uint64]
Indices = NDArray[np.int64]


def mixed(seeds: ArrayLike, numbers: ArrayLike) -> Seeds:
    """That number of each seed's SplitMix64 stream (Steele, Lea and Flood, 2014)."""
    steps = np.array(numbers, np.uint64, ndmin=1) + np.uint64(1)
    bits = np.asarray(seeds, np.uint64) + steps * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def seeds_of(states: States, seed: int) -> Seeds:
    return mixed(seed % 2**64, [zlib.crc32(state) for state in states])


class Work:
    """One search of a batch of roots. Each root has its own counts and random numbers, so that
    what is found for one does not depend on the others."""

    def __init__(
        self, model: LoadedModel, seeds: Seeds, *, training: bool = False, hazard: float = 0
    ) -> None:
        """`hazard` is the engine's: what a state that has a move has survived for."""
        self.model, self.training, self.hazard = model, training, hazard
        self.nodes = np.ones(len(seeds), np.int64)
        self.leaves = np.zeros(len(seeds), np.int64)
        self.depth = np.zeros(len(seeds), np.int64)
        self.failure: Exception | None = None  # the model's, for which the search is not to blame
        self._seeds, self._drawn = seeds, np.zeros(len(seeds), np.int64)

    def roots(self, states: States) -> Nodes:
        return Nodes(self, states, np.arange(len(states)), np.zeros(len(states), np.int64))

    def seeds(self, roots: Indices) -> Seeds:
        """For each entry, the next number of that root's stream."""
        order = roots.argsort(kind="stable")
        earlier = np.empty_like(roots)
        earlier[order] = np.arange(len(roots)) - roots[order].searchsorted(roots[order])
        seeds = mixed(self._seeds[roots], self._drawn[roots] + earlier)
        np.add.at(self._drawn, roots, 1)
        return seeds


@dataclass(frozen=True, eq=False, repr=False)
class Nodes:
    """A batch of states in a search, with the game's rules and the model's values for them.

    `nodes[rows]` picks or repeats rows, as in NumPy, and `nodes + others` joins two batches. An
    action is its column in the arrays, which is its place in the game's `action_names`.
    """

    _work: Work
    packed: States  # [nodes, bytes], as `play` gives states. Equal rows are equal states.
    root: Indices  # the row of the roots from which each was reached
    depth: Indices  # the moves from there

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, rows: Any) -> Nodes:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return Nodes(self._work, self.packed[rows], self.root[rows], self.depth[rows])

    def __add__(self, other: Nodes) -> Nodes:
        packed = np.concatenate([self.packed, other.packed])
        root, depth = np.append(self.root, other.root), np.append(self.depth, other.depth)
        return Nodes(self._work, packed, root, depth)

    @property
    def states(self) -> list[Any]:
        """As the game's own methods take them. This is slow, next to the arrays."""
        return [unpack_position(self._work.model.game, bytes(row)) for row in self.packed]

    @property
    def training(self) -> bool:
        """Whether this is self-play, where a search may explore."""
        return self._work.training

    @property
    def legal(self) -> Flags:
        """[nodes, actions]. A row is all false where the game is over."""
        return self._legal.copy()

    def evaluate(self) -> tuple[Floats, Floats]:
        """The model's q and prior, each [nodes, actions]. An illegal action has -inf and 0."""
        work, rows = self._work, self._legal.any(1)
        q, prior = np.zeros((2, *self._legal.shape), np.float32)
        try:
            if rows.any():
                q[rows], prior[rows] = work.model.engine(self.packed[rows])
        except Exception as error:
            work.failure = error
            raise
        np.add.at(work.leaves, self.root[rows], 1)
        np.maximum.at(work.depth, self.root[rows], self.depth[rows] + 1)
        q[~self._legal] = -np.inf
        return q, prior

    def values(self) -> Floats:
        """[nodes]: the model's best q, and 0 where the game is over."""
        alive = self._legal.any(1)
        best = np.where(alive, self.evaluate()[0].max(1), np.float32(0))
        return np.asarray(best + alive * self._work.hazard * (1 - best), np.float32)

    def random(self, count: int) -> NDArray[np.float64]:
        """[nodes, count], uniform and strictly between 0 and 1."""
        bits = mixed(self._work.seeds(self.root)[:, None], np.arange(count))
        return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52

    def step(self, actions: ArrayLike) -> tuple[Nodes, Floats]:
        """Makes a legal move in each, and samples its draw. Gives the next states and the rewards.
        The rewards are 0 for a model that only ranks moves, since none may be added to its q."""
        return self._successors(actions, draws=1)[:2]

    def outcomes(self, actions: ArrayLike) -> tuple[Nodes, Floats, Indices, NDArray[np.float64]]:
        """As `step`, with every draw. Each also has its row in this batch, and its probability."""
        return self._successors(actions, draws=0)

    @cached_property
    def _legal(self) -> Flags:
        return self._work.model.game.legal_moves(self.packed)

    def _successors(
        self, actions: ArrayLike, draws: int
    ) -> tuple[Nodes, Floats, Indices, NDArray[np.float64]]:
        work, game = self._work, self._work.model.game
        moves, seeds = _legal_actions(self, actions), work.seeds(self.root)
        states, rows, probabilities = game.successors(self.packed, moves, draws, seeds=seeds)
        made = map(game.apply, map(bytes, self.packed), moves.tolist())
        rewards = np.array([reward for _, reward in made], np.float32)
        children = Nodes(work, states, self.root[rows], self.depth[rows] + 1)
        np.add.at(work.nodes, children.root, 1)
        return children, rewards[rows] * work.model.model.traits.adds_rewards, rows, probabilities


class Decision(NamedTuple):
    """What a search returns for its roots. Numbers at illegal actions are ignored."""

    q: ArrayLike  # [roots, actions]: each move's value, on the scale of the model's q
    action: ArrayLike | None = None  # [roots]: the move to play; by default the first best q
    policy: ArrayLike | None = None  # [roots, actions]: weights to learn; by default that move


class Decided(NamedTuple):
    """A checked `Decision`, with 0 at illegal actions."""

    q: Floats
    action: NDArray[np.uint8]
    policy: Floats

    @classmethod
    def of(cls, roots: Nodes, decision: Decision) -> Decided:
        if not isinstance(decision, Decision):
            kind = type(decision).__name__
            raise UsageError(f"`search` returned {kind}. Return chancezero.Decision(q).")
        legal, (q, action, policy) = roots.legal, decision
        q = _table("q", q, legal)
        best = np.where(legal, q, -np.inf).argmax(1)
        action = _legal_actions(roots, best if action is None else action)
        policy = one_hot(action, legal.shape[1]) if policy is None else policy
        policy = _table("policy", policy, legal)
        if (policy < 0).any() or not policy.any(1).all():
            raise UsageError("`policy` needs weights of at least 0, and some on a legal move.")
        return cls(q, action, policy / policy.sum(1, keepdims=True))


def _table(name: str, given: ArrayLike, legal: Flags) -> Floats:
    if (table := np.asarray(given, np.float32)).shape != legal.shape:
        raise UsageError(
            f"`{name}` has the shape {table.shape}. Give [roots, actions], here {legal.shape}."
        )
    if not np.isfinite(table[legal]).all():
        raise UsageError(f"`{name}` is not finite for a legal move. Give each of them a number.")
    return np.where(legal, table, np.float32(0))


def _legal_actions(nodes: Nodes, given: ArrayLike) -> NDArray[np.uint8]:
    actions, legal, game = np.asarray(given), nodes._legal, nodes._work.model.game
    if actions.shape != (len(nodes),) or (actions.size and actions.dtype.kind not in "iu"):
        raise UsageError(
            f"the actions are {actions.dtype} of the shape {actions.shape}. Give one column's "
            f"number for each of the {len(nodes)} states."
        )
    allowed = (legal & (actions[:, None] == np.arange(legal.shape[1]))).any(1)
    if not allowed.all():
        row = int(allowed.argmin())
        board = game.format_state(nodes.packed[row].tobytes())
        raise UsageError(
            f"action {actions[row]} is not legal in {board}. Choose among those that `legal` "
            f"marks, here {np.flatnonzero(legal[row]).tolist()}."
        )
    return actions.astype(np.uint8)
