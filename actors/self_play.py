"""The self-play role: plays games through the runner and pushes what they teach to replay."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from chancezero import _engine
from chancezero.actors.inference import Answer
from chancezero.arrays import Results, Rows, States, Trajectories, concatenate, row_count, select
from chancezero.configs.schema import SearchConfig, SelfPlayConfig
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.pending import Deadline, Pending, Ready
from chancezero.rules import Variant

GROUPS = 2  # one is searched while the other's leaves are at the net
_POSITIONS_PER_PUSH = 16384  # a call to replay costs about as much as playing 500


@dataclass(frozen=True)
class Report:
    """What one call of `play` did."""

    positions: int
    leaves: int
    results: Results


@dataclass
class _Group:
    runner: _engine.Runner
    answer: Pending[Answer] | None = None


def scheduled(values: Sequence[float], progress: float) -> float:
    """Straight lines through `values`, spread evenly from progress 0 to 1."""
    return float(np.interp(progress, np.linspace(0, 1, len(values)), values))


def search_options(search: SearchConfig, progress: float) -> _engine.SearchOptions:
    return _engine.SearchOptions(
        simulations=round(scheduled(search.sims, progress)),
        full_share=scheduled(search.full_share, progress),
        cheap_simulations=search.cheap_sims,
        exploration=search.exploration,
        temperature=scheduled(search.temperature, progress),
        noise_share=search.noise_share,
        noise_alpha=search.noise_alpha,
        classic=search.tree == "classic",
    )


class SelfPlay:
    def __init__(
        self,
        game: str | Variant,
        config: SelfPlayConfig,
        search: SearchConfig,
        seed: np.random.SeedSequence,
        *,
        evaluate: Callable[[States], Pending[Answer]],
        make_rows: Callable[[Trajectories], Rows],
        insert: Callable[[Rows], Pending[None]],
        share: float = 1,
        whole_games: bool = False,
    ) -> None:
        """Replay gets a random `share` of the trajectories. With `whole_games`, `make_rows` gets
        games once they are over, in place of chunks."""
        self._share = share
        self._rng = np.random.default_rng(seed)
        self._search = search
        self._evaluate = evaluate
        self._make_rows = make_rows
        self._insert = insert
        self._groups: deque[_Group] = deque()
        for index, group_seed in enumerate(seed.generate_state(GROUPS, np.uint64)):
            runner = engine_game(game).runner(
                search_options(search, 0),
                seed=int(group_seed),
                slots=len(range(index, config.games, GROUPS)),
                chunk=config.chunk,
                whole_games=whole_games,
                restart_share=config.restart_share,
            )
            self._groups.append(_Group(runner))
        self._push_size = min(_POSITIONS_PER_PUSH, math.ceil(share * config.games))
        self._unsent: list[Rows] = []
        self._last_push: Pending[None] = Ready(None)

    def play(self, seconds: float, progress: float) -> Report:
        """Plays for this long. Calls still under way at the end are picked up by the next one."""
        deadline = Deadline(seconds)
        positions, leaves = self._totals()
        for group in self._groups:
            group.runner.set_options(search_options(self._search, progress))
            group.answer = group.answer or self._evaluate(group.runner.ask())
        with suppress(TimeoutError):
            while deadline.remaining:
                self._push(deadline)
                self._advance(self._groups[0], deadline)
                self._groups.rotate()
        results = np.concatenate([group.runner.take_played()[0] for group in self._groups])
        new_positions, new_leaves = self._totals()
        return Report(new_positions - positions, new_leaves - leaves, results)

    def unfinished_games(self) -> Rows:
        games = np.concatenate([group.runner.unfinished_games() for group in self._groups])
        return {name: games[name].copy() for name in ("state", "score", "moves", "restarted")}

    def continue_games(self, games: Rows) -> None:
        """Takes over as many of these as there are slots for."""
        first = 0
        for group in self._groups:
            share = select(games, slice(first, first + group.runner.playing))
            first += group.runner.playing
            restarted = share.get("restarted", np.zeros(row_count(share), bool))
            group.runner.continue_games(share["state"], share["score"], share["moves"], restarted)
            group.answer = None

    def _advance(self, group: _Group, deadline: Deadline) -> None:
        assert group.answer is not None
        q, prior, version = group.answer.result(deadline.remaining)
        try:
            group.runner.tell(q, prior)
        except ValueError:
            if np.isfinite(q).all() and np.isfinite(prior).all():
                raise
            raise RunError(
                f"training diverged: the net's values are not finite at step {version}. "
                "Resume with a lower learner.learning_rate."
            ) from None
        group.answer = self._evaluate(group.runner.ask())
        trajectories = group.runner.take_trajectories()
        if self._share < 1:
            kept = np.flatnonzero(self._rng.random(len(trajectories)) < self._share)
            trajectories = trajectories.take(kept, axis=0)
        if len(trajectories):
            rows = self._make_rows(trajectories)
            self._unsent.append({**rows, "version": np.full(row_count(rows), version, np.int64)})

    def _push(self, deadline: Deadline) -> None:
        if sum(map(row_count, self._unsent)) < self._push_size:
            return
        # Replay answers late when self-play is ahead of the learner: this is where it waits.
        self._last_push.result(deadline.remaining)
        self._last_push = self._insert(concatenate(self._unsent))
        self._unsent.clear()

    def _totals(self) -> tuple[int, int]:
        counters = [group.runner.counters for group in self._groups]
        return sum(each.positions for each in counters), sum(each.leaves for each in counters)
