"""A teacher's games: playing them, their files, and the positions in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from chancezero.agents import Agent
from chancezero.arrays import Results, Rows, points_to_come, under_prefix, with_prefix
from chancezero.errors import UsageError
from chancezero.evaluation.play import Scores, play
from chancezero.games import engine_game
from chancezero.games.own import known_game
from chancezero.loaded import LoadedModel
from chancezero.rules import Rules, Variant
from chancezero.tensor_files import TensorFormat

_FORMAT = TensorFormat("teacher's games", version=1)
_RESULTS = np.dtype([("index", "u8"), ("score", "f8"), ("moves", "u4"), ("milestones", "u4")])
_STATES_AT_ONCE = 8192


@dataclass(frozen=True)
class Origin:
    """Who played some games, and what replays them."""

    variant: Variant
    seed: int
    agent: str
    model: str | None

    @property
    def teacher(self) -> str:
        return self.agent + (f" with {self.model}" if self.model else "")


@dataclass(frozen=True, eq=False)
class GamesFile:
    """The moves stay on disk until `positions` is called, so they need not fit in memory."""

    path: Path
    origin: Origin
    results: Results

    @property
    def size(self) -> int:
        """In positions."""
        return int(self.results["moves"].sum())

    @classmethod
    def write(cls, path: Path, origin: Origin, scores: Scores) -> GamesFile:
        results = scores.results[list(_RESULTS.names or ())].astype(_RESULTS)
        columns = {name: results[name] for name in _RESULTS.names or ()}
        metadata = {
            "game": origin.variant.name,
            "rules": origin.variant.rules.changes(),
            "seed": origin.seed,
            "agent": origin.agent,
            "model": origin.model,
        }
        arrays = with_prefix("games", columns) | with_prefix("moves", scores.moves)
        _FORMAT.write(path, metadata, arrays)
        return cls(path, origin, results)

    @classmethod
    def open(cls, path: Path) -> GamesFile:
        metadata, arrays = _FORMAT.read(path)
        try:
            if not set(metadata["rules"]) <= set(asdict(Rules())):
                raise UsageError(f"{path} has rules that are unknown. Upgrade chancezero.")
            variant = Variant(known_game(metadata["game"]), Rules(**metadata["rules"]))
            origin = Origin(variant, metadata["seed"], metadata["agent"], metadata["model"])
            results = np.empty(len(arrays["games/index"]), _RESULTS)
            for name in _RESULTS.names or ():
                results[name] = arrays[f"games/{name}"]
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(f"cannot use {path}: it is incomplete ({error}).") from None
        return cls(path, origin, results)

    def positions(self) -> Rows:
        """The columns that `Algorithm.teacher_rows` takes."""
        moves = under_prefix("moves", _FORMAT.read(self.path)[1])
        variant = self.origin.variant
        try:
            games = replayed(variant, self.origin.seed, self.results, moves["action"])
        except ValueError as error:
            raise UsageError(
                f"the games in {self.path} do not replay ({error}). Have the teacher play again."
            ) from None
        shape = (self.size, len(engine_game(variant).action_names))
        return {**games, "q": moves["q"] if "q" in moves else np.full(shape, np.nan, np.float32)}


def play_as_teacher(game: Variant, agent: Agent, seed: int, indices: range) -> Scores:
    """With every move, and the model's `q` of each position if that is the points to come."""
    scores = play(game, agent, seed, indices, keep_moves=True)
    traits = agent.model.traits
    if not traits.points or traits.of_states or traits.myopic:
        return scores
    model = LoadedModel(engine_game(game), agent.model)
    states = replayed(game, seed, scores.results, scores.moves["action"])["state"]
    parts = np.split(states, range(_STATES_AT_ONCE, len(states), _STATES_AT_ONCE))
    q = np.concatenate([model.values(part) for part in parts], dtype=np.float32)
    return replace(scores, moves={**scores.moves, "q": q})


def replayed(game: Variant, seed: int, results: Results, actions: np.typing.ArrayLike) -> Rows:
    """`state`, `action`, `reward`, `last` and `future` of each move. Raises ValueError unless the
    actions make these results."""
    rules, actions = engine_game(game), np.asarray(actions, np.uint8)
    ends = np.cumsum(results["moves"], dtype=np.int64)
    games = [
        rules.replay(seed, index, each)
        for index, each in zip(results["index"].tolist(), np.split(actions, ends[:-1]), strict=True)
    ]
    rewards = np.concatenate([rewards for _, rewards in games])
    total = np.concatenate([[0], np.cumsum(rewards, dtype=np.float64)])
    if len(rewards) != ends[-1] or not np.allclose(
        np.diff(total[ends], prepend=0), results["score"]
    ):
        raise ValueError("the moves give other scores")
    last = np.repeat(ends, results["moves"]) == np.arange(1, len(rewards) + 1)
    return {
        "state": np.concatenate([states[:-1] for states, _ in games]),
        "action": actions,
        "reward": rewards,
        "last": last,
        "future": points_to_come(rewards, last),
    }


def games_in_progress(
    game: Variant, seed: int, scores: Scores, count: int, rng: np.random.Generator
) -> Rows:
    """Random moments of these games, as `Runner.continue_games` takes them."""
    results = scores.results
    positions = replayed(game, seed, results, scores.moves["action"])
    rows = rng.integers(len(positions["state"]), size=count)
    ends = np.cumsum(results["moves"], dtype=np.int64)
    owners = results[games := np.searchsorted(ends, rows, side="right")]
    return {
        "state": positions["state"][rows],
        "score": owners["score"] - positions["future"][rows],
        "moves": (rows - ends[games] + owners["moves"]).astype(np.uint32),
    }


def file_name(results: Results) -> str:
    return f"{int(results['index'].min()):09d}.safetensors"


def files_in(folder: Path) -> list[GamesFile]:
    """Those that `file_name` named. There are none in a folder that is not there."""
    return list(map(GamesFile.open, sorted(folder.glob("[0-9]" * 9 + ".safetensors"))))


def unplayed(files: Sequence[GamesFile], games: int) -> Iterator[range]:
    """Of the first `games`. Tasks end in any order, so an interruption leaves gaps."""
    played = np.concatenate([[-1, games], *(each.results["index"].astype("i8") for each in files)])
    played = np.unique(played.clip(max=games))
    for gap in np.flatnonzero(np.diff(played) > 1):
        yield range(played[gap] + 1, played[gap + 1])
