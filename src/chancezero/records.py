"""One game, move by move, and its file. docs/reference.md has the format. Internal."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from chancezero import _engine
from chancezero.arrays import Actions
from chancezero.errors import UsageError, blaming, unknown_name
from chancezero.files import write_atomically
from chancezero.games import action_number, all_actions, engine_game, legal_actions
from chancezero.games.boards import board_of
from chancezero.games.draws import apply_draw, format_draw
from chancezero.games.own import is_own, known_game
from chancezero.games.take_it_easy.tie_logs import is_tie_log, read_tie_log
from chancezero.games.text import parse_position
from chancezero.rules import Rules, Variant

Action: TypeAlias = str | int  # as users spell it

FORMAT = "chancezero-record"
VERSION = 1
MAX_BYTES = 16 * 2**20  # the longest possible game of 2048 takes 2 MiB
_LONGEST_AGENT = 200
_JSON_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class Record:
    """A legal game, which need not be over."""

    variant: Variant
    agent: str  # who played, as one printable line; empty if unknown
    states: tuple[bytes, ...]  # one more than the actions
    actions: tuple[int, ...]  # ids
    rewards: tuple[float, ...]
    turns: tuple[tuple[str, int], ...] = ()  # if several played: each name, and its run of moves

    @classmethod
    def from_seed(
        cls, variant: Variant, seed: int, index: int, actions: Actions | Sequence[int], agent: str
    ) -> Record:
        """Game `index` of an evaluation."""
        ids = np.asarray(actions, np.uint8)
        states, rewards = engine_game(variant).replay(seed, index, ids)
        packed = tuple(state.tobytes() for state in states)
        return cls(variant, printable(agent), packed, tuple(ids.tolist()), tuple(rewards.tolist()))

    def played_by(self, players: Sequence[str]) -> Record:
        """The same game, given who made each move."""
        turns = tuple((printable(name), len(list(run))) for name, run in groupby(players))
        if len(turns) < 2:
            return replace(self, agent=turns[0][0] if turns else self.agent, turns=())
        agent = ", ".join(
            f"{name or 'unknown'} ({moves:,} move{'s' * (moves > 1)})"
            for name, moves in Counter(players).most_common()
        )
        return replace(self, agent=printable(agent), turns=turns)

    @property
    def players(self) -> list[str]:
        """Who made each move."""
        turns = self.turns or [(self.agent, len(self.actions))]
        return [name for name, moves in turns for _ in range(moves)]

    @property
    def game(self) -> _engine.Game:
        return engine_game(self.variant)

    @cached_property
    def moves(self) -> list[Action]:
        return list(map(all_actions(self.game).__getitem__, self.actions))

    @cached_property
    def draws(self) -> list[str]:
        """The one after each move."""
        game = self.game
        return [
            format_draw(game, game.apply(state, action)[0], following)
            for state, action, following in zip(
                self.states[:-1], self.actions, self.states[1:], strict=True
            )
        ]

    @cached_property
    def scores(self) -> list[float]:
        """At each state. A game from a position starts with the points that its board shows."""
        shown = board_of(self.variant.name, self.position(0)).points
        return list(accumulate(self.rewards, initial=shown or 0.0))

    @property
    def score(self) -> float:
        return self.scores[-1]

    @property
    def finished(self) -> bool:
        return not self.game.legal(self.states[-1])

    def position(self, moves: int) -> str:
        """After that many."""
        return self.game.format_state(self.states[moves])

    def to_bytes(self) -> bytes:
        """JSON, with a key on each line."""
        content = {
            "format": FORMAT,
            "version": VERSION,
            "game": self.variant.name,
            "rules": self.variant.rules.changes(),
            "agent": self.agent,
            **({"players": self.turns} if self.turns else {}),
            "score": int(self.score) if self.score.is_integer() else self.score,
            "start": self.position(0),
            "moves": self.moves,
            "draws": self.draws,
        }
        lines = [
            f'  "{key}": {json.dumps(value, separators=(",", ":"))}'
            for key, value in content.items()
        ]
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def printable(text: str) -> str:
    """One short line, without the control characters that a terminal would obey."""
    line = " ".join(text[: 10 * _LONGEST_AGENT].split())[:_LONGEST_AGENT]
    return "".join(character if character.isprintable() else "?" for character in line)


def action_id(game: _engine.Game, state: bytes, move: object) -> int:
    """Of a legal move, in any letter case."""
    if not (legal := game.legal(state)):
        raise UsageError("the game is already over.")
    action = action_number(game, move, "move")
    if not legal >> action & 1:
        name = game.action_names[action]
        choices = ", ".join(map(str, legal_actions(game, state)))
        raise UsageError(
            f"{name} is not legal in {game.format_state(state)}. The legal moves are {choices}."
        )
    return action


def save_record(path: Path, record: Record) -> None:
    write_atomically(path, record.to_bytes())


def load_record(path: Path) -> Record:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read the record {path}: {error.strerror}. "
            "Name a file from `eval --record` or `play --save`, or a .tie log."
        ) from None
    return parse_record(content, str(path))


def parse_record(content: bytes, name: str = "the record") -> Record:
    """A record or a .tie log, replayed under its rules. `name` starts any error's message."""
    with blaming(name):
        return _replayed(_keys_in(content))


def _keys_in(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise UsageError(f"a record is at most {MAX_BYTES // 2**20} MiB. Is this the right file?")
    # A stray byte can then only spoil the agent's name, or fail a later check.
    text = content.decode(json.detect_encoding(content), errors="replace").strip()
    if not text:
        raise UsageError("the file is empty. Name a record, or a .tie log.")
    if is_tie_log(text):
        return read_tie_log(text)
    keys = _json_in(text) if text.startswith("{") else {}
    if keys.get("format") != FORMAT:
        raise UsageError(
            "this is not a record. Name a file from `eval --record` or `play --save`, "
            "or a .tie log."
        )
    version = keys.get("version")
    if type(version) is not int or version < 1:
        raise UsageError(f'"version" must be a whole number. Write "version": {VERSION}.')
    if version > VERSION:
        raise UsageError(f"its version is {version}, and this reads {VERSION}. Upgrade chancezero.")
    return keys


def _json_in(text: str) -> dict[str, Any]:
    try:
        keys: dict[str, Any] = json.loads(text)
    except json.JSONDecodeError as error:
        cut = text.count("{") > text.count("}") and not any(c in text[error.pos :] for c in ",\n")
        if cut or error.pos == len(text):
            raise UsageError(
                f"the record is truncated: it ends within line {error.lineno}. Get a complete copy."
            ) from None
        raise UsageError(
            f"broken JSON at line {error.lineno}, column {error.colno}: {error.msg}. Mend it there."
        ) from None
    except (ValueError, RecursionError):
        raise UsageError(
            "the JSON has too long a number or too deep a list for a record."
        ) from None
    return keys


def _replayed(keys: dict[str, Any]) -> Record:
    name = keys.get("game")
    name = str(name) if type(name) is int else _value(keys, "game", str).strip()
    name = known_game(name) if is_own(name) else name.lower()[:40]
    variant = Variant(name, _rules(_value(keys, "rules", dict, {})))
    game = engine_game(variant)
    moves, draws = _value(keys, "moves", list), _value(keys, "draws", list)
    with blaming("the start"):
        states, actions, rewards = [parse_position(game, _value(keys, "start", str))], [], []

    for number, (move, draw) in enumerate(zip(moves, draws, strict=False), 1):
        with blaming(f"move {number} is illegal"):
            actions.append(action_id(game, states[-1], move))
        afterstate, reward = game.apply(states[-1], actions[-1])
        draw = "" if draw is None else str(draw)
        if (state := apply_draw(game, afterstate, draw)) is None:
            example = format_draw(game, afterstate, game.outcomes(afterstate)[0][0])
            raise UsageError(
                f"the draw after move {number} is impossible: {draw[:40]!r} cannot come in "
                f"{game.format_afterstate(afterstate)}. One that can is {example!r}."
            )
        states.append(state)
        rewards.append(reward)
    if len(moves) != len(draws):
        raise UsageError(
            f"move {len(actions) + 1} is truncated: there are {len(moves)} moves and {len(draws)} "
            "draws. Give each move the draw that follows it."
        )

    agent = printable(_value(keys, "agent", str, ""))
    record = Record(variant, agent, tuple(states), tuple(actions), tuple(rewards))
    if turns := _value(keys, "players", list, []):
        record = record.played_by(_players(turns, len(actions)))
    # Earlier files count only the moves, and not the points that the start shows.
    if keys.get("score") not in (None, record.score, sum(rewards)):
        raise UsageError(
            f"its score is {str(keys['score'])[:20]!r}, but its moves make {record.score:.12g}, so "
            'it is truncated or was changed. Get a complete copy, or remove "score".'
        )
    return record


def _players(turns: list[Any], moves: int) -> list[str]:
    pairs = all(isinstance(each, list) and [*map(type, each)] == [str, int] for each in turns)
    if not pairs or min(run for _, run in turns) < 0 or sum(run for _, run in turns) != moves:
        raise UsageError(
            f'"players" must share out the {moves} moves in order, as in [["Ann", {moves}]]. '
            "Change it, or remove it."
        )
    return [name for name, run in turns for _ in range(run)]


def _value(keys: dict[str, Any], key: str, kind: type, default: object = None) -> Any:
    value = default if keys.get(key) is None else keys[key]
    if value is None:
        raise UsageError(f'the record has no "{key}". Add it, or get a complete copy.')
    if not isinstance(value, kind):
        raise UsageError(f'"{key}" must be {_JSON_NAMES[kind]}. Change it.')
    return value


def _rules(values: dict[str, Any]) -> Rules:
    """The engine checks their ranges."""
    defaults = asdict(Rules())
    for key, value in values.items():
        if key not in defaults:
            raise unknown_name("rule", key[:40], defaults)
        is_list = isinstance(defaults[key], list)
        numbers = value if isinstance(value, list) else [value]
        if value != defaults[key] and not (
            is_list == isinstance(value, list)
            and all(isinstance(each, int | float) and abs(each) < 2**63 for each in numbers)
        ):
            raise UsageError(
                f"rules.{key} must be {'a list of numbers' if is_list else 'a number'}. Change it."
            )
    return Rules(**values)
