"""A game in Python as the engine plays it: functions of packed positions. Internal.

Every answer of the game is checked here, and remembered, since a search asks the same many times.
"""

from __future__ import annotations

import math
import sys
import threading
import traceback
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games.base import Game
from chancezero.games.packing import Codec, is_record

T = TypeVar("T")

MAX_ACTIONS, MAX_STATE_BYTES, _ = _engine.python_games[-1]
_CACHE_BYTES = 2**24  # of each method's answers
_ENTRY_BYTES = 200  # that Python needs for one of those, besides its content
_TRIAL_GAMES, _TRIAL_MOVES = 16, 250


def classes_of(game: Game) -> list[type]:
    """Those in and around the game's class that can be part of a position."""
    owners = [kind for kind in type(game).__mro__ if kind not in (Game, object)]
    spaces = [*owners, *(sys.modules[k.__module__] for k in owners if k.__module__ in sys.modules)]
    kinds = [each for space in spaces for each in vars(space).values() if isinstance(each, type)]
    return [
        kind
        for kind in reversed(kinds)
        if is_record(kind) or issubclass(kind, Enum) or vars(kind).get("__hash__")
    ]


def codec_of(game: Game) -> Codec:
    codec = Codec(classes_of(game))
    codec.pack(game.start(0))
    return codec


def _has(game: Game, method: str) -> bool:
    return getattr(type(game), method) is not getattr(Game, method)


class PythonRules:
    """cpp_engine/bindings/python_game.hpp calls these. A `strict` one remembers nothing, and sees
    whether a method changes the position that it is given."""

    def __init__(self, name: str, game: Game, classes: list[type], *, strict: bool = False) -> None:
        self.name, self.game = name, game
        self._codec, self._strict = Codec(classes), strict
        self._local = threading.local()
        self._names = self._checked_names()
        self._ids = {action: index for index, action in enumerate(self._names)}
        self.action_count = len(self._names)
        self.lists_outcomes, self._draws = _has(game, "outcomes"), _has(game, "draw")
        if not (self.lists_outcomes or self._draws):
            raise self._fault("it has neither outcomes(afterstate) nor draw(afterstate, rng)")

        self.state_bytes = 0  # until the trial has measured it
        self.shape: tuple[int, ...] | None = None
        trial = list(self._trial())
        largest = max(len(packed) for packed, _ in trial)
        # Play may reach larger positions than these did.
        self.state_bytes = game.state_bytes or min(2 * largest + 16, MAX_STATE_BYTES)
        if not isinstance(self.state_bytes, int) or not 0 < self.state_bytes <= MAX_STATE_BYTES:
            raise self._fault(f"its state_bytes must be a whole number up to {MAX_STATE_BYTES}")
        self.features = math.prod(self.shape or ())

        most_outcomes = max(count for _, count in trial)
        sizes = dict.fromkeys(["unpack", "legal", "apply"], self.state_bytes)
        sizes |= dict.fromkeys(["outcomes", "_listed"], (self.state_bytes + 64) * most_outcomes)
        for method, size in ({} if strict else {**sizes, "encode": 4 * self.features}).items():
            entries = _CACHE_BYTES // (_ENTRY_BYTES + self.state_bytes + size)
            setattr(self, method, lru_cache(entries)(getattr(self, method)))

    def engine_game(self) -> _engine.Game:
        kind = next(
            kind
            for actions, state_bytes, kind in _engine.python_games
            if self.action_count <= actions and self.state_bytes <= state_bytes
        )
        game = kind(self)
        game.name, game.python = self.name, self
        game.action_names = list(map(str, self._names))
        game.feature_shape, game.features = self.shape or (1,), self.features
        game.active_features = self.features
        game.lists_outcomes = self.lists_outcomes
        game.value_scale = float(self.game.value_scale or 0)
        return game

    def _checked_names(self) -> list[Any]:
        names = list(self.game.action_names)
        if not 1 <= len(names) <= MAX_ACTIONS:
            raise self._fault(f"its action_names has {len(names)} names, not 1 to {MAX_ACTIONS}")
        for name, count in Counter(map(str, names)).items():
            if count > 1 or not name.strip():
                raise self._fault(f"its action_names must be distinct words, unlike {name!r}")
        return names

    def _trial(self) -> Iterator[tuple[bytes, int]]:
        """The positions of a few random games, the same in every process, and their outcomes."""
        rng = np.random.default_rng(0)
        for seed in range(_TRIAL_GAMES):
            state = self.start(seed)
            for _ in range(_TRIAL_MOVES):
                yield state, 1
                if not (legal := self.legal(state)):
                    break
                afterstate, _ = self.apply(state, legal[rng.integers(len(legal))])
                self.encode(afterstate)
                listed = self._listed(afterstate)[0] if self.lists_outcomes and not seed else []
                yield afterstate, len(listed) or _engine.SAMPLES
                state = self.draw(afterstate, int(rng.integers(2**64, dtype=np.uint64)))

    def pack(self, position: Any) -> bytes:
        try:
            hash(position)
            packed = self._codec.pack(position)
        except (TypeError, ValueError, RecursionError) as error:
            raise self._fault(
                f"{position!r:.200} cannot be a position: {error}",
                "Use hashable values, such as tuples of numbers",
            ) from None
        if len(packed) > (room := self.state_bytes or MAX_STATE_BYTES):
            fix = f"Set state_bytes in its class, to {MAX_STATE_BYTES} at most"
            raise self._fault(
                f"{position!r:.200} takes {len(packed)} bytes, and there is room for {room}",
                fix if len(packed) <= MAX_STATE_BYTES else "Keep less in a position",
            )
        return packed.ljust(self.state_bytes, b"\0")

    def unpack(self, packed: bytes) -> Any:
        return self._codec.unpack(packed)

    def start(self, seed: int) -> bytes:
        state = self.pack(self._ask("start", lambda state: state, seed))
        if not self.legal(state):
            raise self._fault(f"start({seed}) gave a state with no legal action")
        return state

    def legal(self, state: bytes) -> bytes:
        """The ids of the actions."""
        return self._ask("actions", self._action_ids, self.unpack(state))

    def _action_ids(self, actions: Any) -> bytes:
        try:
            return bytes(sorted({self._ids[action] for action in actions}))
        except KeyError as error:
            raise ValueError(f"{error} is not one of action_names") from None

    def apply(self, state: bytes, action: int) -> tuple[bytes, float]:
        return self._ask("apply", self._move, self.unpack(state), self._names[action])

    def _move(self, move: Any) -> tuple[bytes, float]:
        if not isinstance(move, tuple | list) or len(move) != 2:
            raise ValueError("it must give (afterstate, reward)")
        if not abs(reward := float(move[1])) < 1e30:
            raise ValueError("the reward must be finite")
        return self.pack(move[0]), reward

    def outcomes(self, afterstate: bytes, seed: int) -> tuple[bytes, list[float]]:
        """The states end to end, the likeliest first, and their probabilities."""
        if self.lists_outcomes:
            found = self._ask("outcomes", self._distribution, self.unpack(afterstate))
        else:
            position, rng = self.unpack(afterstate), self._rng(seed)
            drawn = [self._ask("draw", self.pack, position, rng) for _ in range(_engine.SAMPLES)]
            found = [(state, count / len(drawn)) for state, count in Counter(drawn).most_common()]
        return b"".join(state for state, _ in found), [probability for _, probability in found]

    def _listed(self, afterstate: bytes) -> tuple[list[bytes], list[float]]:
        """The states, and where each one's share of the interval from 0 to 1 ends."""
        found = self._ask("outcomes", self._distribution, self.unpack(afterstate))
        return [state for state, _ in found], list(accumulate(share for _, share in found[:-1]))

    def _distribution(self, outcomes: Any) -> list[tuple[bytes, float]]:
        shares: dict[bytes, float] = {}
        for outcome in outcomes:
            try:
                state, probability = outcome
                possible = probability >= 0
            except (TypeError, ValueError):
                raise ValueError(
                    f"it must give pairs (state, probability), unlike {outcome!r:.200}"
                ) from None
            if not possible:
                raise ValueError(f"a probability cannot be {probability}")
            packed = self.pack(state)
            shares[packed] = shares.get(packed, 0) + float(probability)
        if not abs((total := sum(shares.values())) - 1) < 1e-6:
            raise ValueError(f"the probabilities sum to {total:.7g}, and not to 1")
        found = [(state, share / total) for state, share in shares.items() if share]
        return sorted(found, key=lambda each: (-each[1], each[0]))

    def draw(self, afterstate: bytes, seed: int) -> bytes:
        if self._draws:
            return self._ask("draw", self.pack, self.unpack(afterstate), self._rng(seed))
        states, ends = self._listed(afterstate)
        return states[bisect(ends, seed / 2**64)]

    def _rng(self, seed: int) -> np.random.Generator:
        """Making a generator takes ten times as long as setting the state of one."""
        if not hasattr(self._local, "rng"):
            self._local.rng = np.random.Generator(np.random.PCG64(0))
            self._local.fresh = self._local.rng.bit_generator.state
        rng: np.random.Generator = self._local.rng
        self._local.fresh["state"]["state"] = seed * 0x2360ED051FC65DA44385DF649FCCF645 % 2**128
        rng.bit_generator.state = self._local.fresh
        return rng

    def encode(self, afterstate: bytes) -> bytes:
        return self._ask("encode", self._features, self.unpack(afterstate))

    def _features(self, encoded: Any) -> bytes:
        array = np.asarray(encoded, np.float32)
        if self.shape is None:
            self.shape = array.shape
        if array.shape != self.shape:
            raise ValueError(f"its shape is {array.shape}, and another's was {self.shape}")
        if not array.size or not np.isfinite(array).all():
            raise ValueError("it must give one finite number or more")
        return array.tobytes()

    def parse(self, text: str) -> bytes:
        try:
            own = _has(self.game, "parse")
            position = self.game.parse(text) if own else self._codec.from_text(text)
            self.game.actions(position)
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(f"{type(error).__name__}: {error}.") from None
        return self.pack(position)

    def format(self, packed: bytes, is_afterstate: bool) -> str:
        """A record is read back from this text, so the game's own counts only with `parse`."""
        if not is_afterstate and _has(self.game, "format") and _has(self.game, "parse"):
            return self._ask("format", str, self.unpack(packed))
        return self._codec.to_text(self.unpack(packed))

    def shown(self, state: bytes) -> str:
        """For people to read, which `format` need not be."""
        position = self.unpack(state)
        return self._ask("format", str, position) if _has(self.game, "format") else repr(position)

    def _ask(self, method: str, check: Callable[[Any], T], *arguments: Any) -> T:
        """What `check` makes of the game's answer."""
        before = self._strict and self._codec.pack(arguments[0])
        try:
            answer = check(getattr(self.game, method)(*arguments))
            if before and before != self._codec.pack(arguments[0]):
                raise ValueError("it changed the position that it was given")
        except (UsageError, MemoryError):
            raise
        except Exception as error:
            shown = [each for each in arguments if not isinstance(each, np.random.Generator)]
            call = f"{method}({', '.join(f'{each!r:.200}' for each in shown)})"
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if frame.filename == __file__:
                raise self._fault(f"{call} is wrong: {error}") from None
            place = f"{frame.filename}:{frame.lineno}"
            raise self._fault(f"{call} raised {error!r} at {place}") from error
        return answer

    def _fault(self, cause: str, fix: str = "Mend its class") -> UsageError:
        return UsageError(f"game {self.name}: {cause}. {fix}.")
