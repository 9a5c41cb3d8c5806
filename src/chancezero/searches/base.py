"""What a search is, and how one in Python plays and analyses."""

from __future__ import annotations

from dataclasses import asdict, is_dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chancezero import _engine
from chancezero.arrays import Actions, Floats, Results, States, one_hot
from chancezero.errors import UsageError, blaming
from chancezero.loaded import LoadedModel
from chancezero.parts import Registry, users_code
from chancezero.quantiles import Numbers
from chancezero.searches.analysis import Analyses
from chancezero.searches.nodes import Decided, Decision, Nodes, Work, mixed, seeds_of
from chancezero.traits import Traits

REGISTRY = Registry(
    "agent",
    {
        "random": "chancezero.searches.runner:Random",
        "greedy": "chancezero.searches.runner:Greedy",
        "policy": "chancezero.searches.runner:Policy",
        "mcts": "chancezero.searches.runner:Mcts",
        "expectimax": "chancezero.searches.depth:Expectimax",
        "minimax": "chancezero.searches.depth:Minimax",
        "alphabeta": "chancezero.searches.depth:AlphaBeta",
        "monte-carlo": "chancezero.searches.rollouts:MonteCarlo",
        "uct": "chancezero.searches.rollouts:Uct",
    },
)


class Played(NamedTuple):
    results: Results  # a record a game, in any order
    actions: Actions  # of those games, one after the other
    q: Floats | None = None  # [moves, actions] that chose them, if asked for and kept

    @classmethod
    def of(cls, runner: _engine.Runner) -> Played:
        moves = runner.take_trajectories()
        return cls(*runner.take_played(), moves["q"][0] if len(moves) else None)


class Search:
    """Chooses moves with a model. Subclass it as a dataclass of its options, and write `search`."""

    name: ClassVar[str]  # in the registry, or else its `module:Name`
    default_model: ClassVar[str | None] = None  # None if the user must name one
    batches_games: ClassVar[bool] = True  # whether the model's batches grow with the games at once
    least_games: ClassVar[int] = 256  # at once, below which its time is mostly overhead
    in_runner: ClassVar[bool] = False  # whether it is the one that self-play's runner has built in
    solves_endgames: ClassVar[bool] = False  # then an analysis with no leaves is exact
    at_random: ClassVar[bool] = False  # whether it should get a new seed for every move

    def __init_subclass__(cls) -> None:
        path = f"{cls.__module__}:{cls.__qualname__}"
        cls.name = next((name for name, each in REGISTRY.builtins.items() if each == path), path)

    def search(self, roots: Nodes) -> Decision:
        """Decides a batch of states, each of which has a legal move."""
        raise UsageError("it has no method `search(self, roots)`. Write one.")

    # The rest is internal. A search that runs in the engine replaces it.

    def option_values(self) -> dict[str, Any]:
        return asdict(self) if is_dataclass(self) else {}

    def check(self, game: _engine.Game, model: Traits) -> None:
        """Raises UsageError if it cannot work with this game or model."""
        if model.parts:
            raise UsageError(
                f"{self.name} needs one number a move, but {model.name} gives {len(model.parts)}. "
                f"Use `expectimax` with this model, or {self.name} with `heuristic`."
            )

    def endgame_only(self) -> Search | None:
        """One that gives the model's own values, but exact ones wherever this one does."""
        return None

    def decide(self, work: Work, states: States) -> Decided:
        roots, part = work.roots(states), f"search {self.name}"
        try:
            with users_code(part, "choose moves"), blaming(part):
                return Decided.of(roots, self.search(roots))
        except UsageError:
            if work.failure is None:
                raise
        raise work.failure

    def play(
        self,
        game: _engine.Game,
        model: LoadedModel,
        seed: int,
        indices: range,
        *,
        keep_q: bool = False,
    ) -> Played:
        options = _engine.SearchOptions(choice=_engine.Choice.BEST_PRIOR)
        runner = self._runner(options, model, seed, indices, keep_q)
        evaluations = np.zeros(len(indices), np.int64)
        while runner.playing:
            games = runner.unfinished_games()
            work = Work(model, mixed(mixed(seed, games["index"]), games["moves"]))
            q, action, _ = self.decide(work, runner.ask())
            runner.tell(q, one_hot(action, q.shape[1]).astype(np.float32))
            evaluations[games["index"] - np.uint64(indices.start)] += work.leaves
        played = Played.of(runner)
        rows = played.results["index"] - np.uint64(indices.start)
        played.results["evaluations"] = evaluations[rows]
        return played

    def analyse(
        self,
        game: _engine.Game,
        model: LoadedModel,
        states: States,
        *,
        seed: int = 0,
        seconds: float | None = None,
        scores: ArrayLike | None = None,
        opening: bytes | None = None,
    ) -> Analyses:
        """Every move's value, which can take longer than choosing one does in play.

        A state's answer depends on it and the seed alone, unless `seconds`, which all the states
        share, run out. A search for something other than the mean also reads the `scores` so far
        (default 0) and the game's `opening` state (default: the seed's).
        """
        found = self._analyse(model, states, seed, seconds)
        values = found.values.copy()
        values[..., 0] = model.to_show(states, found.q)
        so_far = np.broadcast_to(0.0 if scores is None else np.asarray(scores, float), len(states))
        opening = opening or game.start(seed % 2**64)
        return self._chosen(replace(found, values=values), model, so_far, opening)

    def analysed_move(self, model: LoadedModel, state: States, seed: int, score: float) -> Any:
        """That of `analyse` in one state. It shows no points, so it costs no calibration."""
        found, opening = self._analyse(model, state, seed, None), model.game.start(seed % 2**64)
        return self._chosen(found, model, np.full(1, score, float), opening)[0].action

    def _analyse(
        self, model: LoadedModel, states: States, seed: int, seconds: float | None
    ) -> Analyses:
        """On the scale of the model's own q."""
        found = Analyses.blank(model.game, states)
        if len(rows := np.flatnonzero(found.legal.any(1))):
            work = Work(model, seeds_of(states[rows], seed))
            q, action, _ = self.decide(work, states[rows])
            found.q[rows] = found.preference[rows] = q
            found.best[rows, action] = True
            found.depth[rows], found.nodes[rows] = work.depth, work.nodes
            found.leaves[rows] = work.leaves
        return found

    def _chosen(
        self, found: Analyses, model: LoadedModel, scores: Numbers, opening: bytes
    ) -> Analyses:
        """For a search in the engine that does not play the best `q` to replace the choice."""
        return found

    def _runner(
        self,
        options: _engine.SearchOptions,
        model: LoadedModel,
        seed: int,
        indices: range,
        keep_q: bool,
    ) -> _engine.Runner:
        return model.game.runner(
            options,
            seed=seed,
            first_game=indices.start,
            games=len(indices),
            slots=max(model.batch, self.least_games),
            keep_actions=True,
            whole_games=keep_q,
        )
