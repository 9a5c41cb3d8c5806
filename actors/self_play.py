"""The self-play role: plays games through the runner and pushes what they teach to replay."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from chancezero import _engine
from chancezero.actors.inference import InferenceClient
from chancezero.arrays import (
    Evaluator,
    Floats,
    Results,
    Rows,
    States,
    Trajectories,
    Values,
    row_count,
)
from chancezero.configs.agent_choice import outside_search
from chancezero.configs.schema import SearchConfig, SelfPlayConfig
from chancezero.errors import diverged
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import Model
from chancezero.schedules import scheduled
from chancezero.searches.base import Search
from chancezero.searches.nodes import Work
from chancezero.traits import Traits

_STAGGER = 200  # calls over which the first games begin: about the moves of an untrained 2048 game


class Played(NamedTuple):
    positions: int
    leaves: int
    results: Results  # of the games that ended
    games: Rows  # in flight after exactly these moves, for whoever may have to take them over


@cache
def no_results() -> Results:
    return engine_game("dice").runner(_engine.SearchOptions(), seed=0, slots=1).take_played()[0]


def search_options(search: SearchConfig, progress: float, horizon: int) -> _engine.SearchOptions:
    """`horizon` is the net's, or 0 if it learns points."""
    return _engine.SearchOptions(
        simulations=round(scheduled(search.sims, progress)),
        full_share=scheduled(search.full_share, progress),
        cheap_simulations=search.cheap_sims,
        exploration=search.exploration,
        temperature=scheduled(search.temperature, progress),
        noise_share=search.noise_share,
        noise_alpha=search.noise_alpha,
        classic=search.tree == "classic",
        leaves=search.leaves,
        all_draws=search.all_draws if search.tree == "default" else 0,
        hazard=1 / horizon if horizon else 0,
    )


class _ServedNet(Model):
    """The net in training, as a search outside the runner sees it."""

    native = False

    def __init__(self, net: InferenceClient, traits: Traits) -> None:
        self._net, self._traits = net, traits

    @property
    def traits(self) -> Traits:
        return self._traits

    def evaluator(self, game: _engine.Game, *, gpu: bool) -> Evaluator:
        return lambda states: self.checked(*self._net(states))

    def checked(self, q: Floats, prior: Floats) -> Values:
        if not (np.isfinite(q).all() and np.isfinite(prior).all()):
            raise diverged(f"the net's values are not finite at step {self._net.version}") from None
        return q, prior


class SelfPlay:
    """One thread steps it, and any may take what it has played."""

    def __init__(
        self,
        game: _engine.Game,
        config: SelfPlayConfig,
        search: SearchConfig,
        seed: np.random.SeedSequence,
        *,
        net: InferenceClient,
        traits: Traits,
        make_rows: Callable[[Trajectories], Rows],
        insert: Callable[[Rows], None],
        push_size: int,
        share: float = 1,
        whole_games: bool = False,
    ) -> None:
        """Replay gets a random `share` of the trajectories, in pushes of about `push_size` rows.
        With `whole_games`, `make_rows` gets games once they are over, in place of chunks."""
        assert config.games is not None  # the plan has sized it
        self._search, self._horizon, self._progress = search, traits.horizon, 0.0
        self._net, self._make_rows, self._insert = net, make_rows, insert
        self._served = _ServedNet(net, traits)
        self._model = LoadedModel(game, self._served)
        self._outside, self._outside_leaves = outside_search(search), 0
        self._share = share
        self._rng = np.random.default_rng(seed)
        self._lock = threading.Lock()
        self._runner = game.runner(
            search_options(search, 0, traits.horizon),
            seed=int(seed.generate_state(1, np.uint64)[0]),
            slots=config.games,
            chunk=config.chunk,
            whole_games=whole_games,
            restart_share=config.restart_share,
            lives=config.lives,
            noisy_share=config.noisy_share,
            random_moves=config.random_moves,
            stagger=game.length or _STAGGER,
        )
        self._push_interval = self._next_push = push_size / share  # in positions
        self._results: list[Results] = []
        self._taken = self._runner.counters

    def step(self, progress: float) -> tuple[int, int]:
        """One call of the net for the leaves of all games, and a push if one is due. Gives the
        positions played and the games that ended."""
        with self._lock:
            if progress != self._progress:
                self._runner.set_options(search_options(self._search, progress, self._horizon))
                self._outside, self._progress = outside_search(self._search, progress), progress
            leaves = self._runner.ask()
        q, prior = self._net(leaves)
        if self._outside is not None:
            q, prior = self._search_outside(self._outside, leaves, q, prior)
        with self._lock:
            before = self._runner.counters.positions
            try:
                self._runner.tell(q, prior)
            except ValueError:
                self._served.checked(q, prior)
                raise
            positions = self._runner.counters.positions
            self._results.append(results := self._runner.take_played()[0])
        if positions >= self._next_push:
            self._next_push = positions + self._push_interval
            self._push_trajectories()
        return positions - before, len(results)

    def push(self, rows: Rows) -> None:
        """Replay answers late when self-play is ahead of the learner: this is where it waits."""
        self._insert({**rows, "version": np.full(row_count(rows), self._net.version, np.int64)})

    def take_played(self) -> Played:
        """Since the last call."""
        with self._lock:
            before, now = self._taken, self._runner.counters
            results, games = self._results, self._runner.unfinished_games()
            self._taken, self._results = now, []
            outside, self._outside_leaves = self._outside_leaves, 0
        return Played(
            now.positions - before.positions,
            now.leaves - before.leaves + outside,
            np.concatenate([no_results(), *results]),
            {name: games[name].copy() for name in ("state", "score", "moves", "restarted")},
        )

    def continue_games(self, games: Rows) -> None:
        """Before the first step. They take the place of as many new ones."""
        with self._lock:
            self._runner.continue_games(
                games["state"], games["score"], games["moves"], games["restarted"]
            )

    def _search_outside(self, search: Search, leaves: States, q: Floats, prior: Floats) -> Values:
        """Decides the moves that are due a full search, and puts what it found in their rows."""
        with self._lock:
            roots = self._runner.full_roots()
        if not len(roots):
            return q, prior
        seeds = self._rng.integers(2**64, size=len(roots), dtype=np.uint64)
        hazard = 1 / self._horizon if self._horizon else 0
        work = Work(self._model, seeds, training=True, hazard=hazard)
        q, prior = q.copy(), prior.copy()
        q[roots], moves, prior[roots] = search.decide(work, leaves[roots])
        with self._lock:
            self._runner.impose(moves)
            self._outside_leaves += int(work.leaves.sum())
        return q, prior

    def _push_trajectories(self) -> None:
        with self._lock:
            trajectories = self._runner.take_trajectories()
        if self._share < 1:
            kept = np.flatnonzero(self._rng.random(len(trajectories)) < self._share)
            trajectories = trajectories.take(kept, axis=0)
        if len(trajectories):
            self.push(self._make_rows(trajectories))
