"""What every game must do, tried on random play. tests/engine/contract.hpp does more, in C++."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from random import Random

import numpy as np

from chancezero import _engine
from chancezero.errors import UsageError, blaming
from chancezero.games import GameChoice, as_variant, engine_game
from chancezero.games.own import PythonSource, is_own, source_of
from chancezero.games.python import PythonRules
from chancezero.games.text import parse_position

_LONGEST_GAME = 100_000
_POSITIONS = 500  # of each kind, that are looked at closely
_DRAWN_FROM, _DRAWS = 12, 2000


def check_game(game: GameChoice, games: int = 50) -> None:
    """Plays that many random games. Raises UsageError, which names what is wrong, at the first
    answer that breaks the rules that every game must follow."""
    variant = as_variant(game)
    rules = engine_game(variant)
    if is_own(variant.name) and isinstance(source := source_of(variant.name), PythonSource):
        rules = PythonRules(source.name, source.game, source.classes, strict=True).engine_game()
    for fault in _faults(rules, games):
        raise UsageError(f"game {variant.name}: {fault}.")


def _faults(game: _engine.Game, games: int) -> Iterator[str]:
    if len(set(game.action_names)) < len(game.action_names):
        yield "two of its action_names are the same"
    rng = Random(0)
    states: dict[bytes, None] = {}
    for seed in range(games):
        if (state := game.start(seed)) != game.start(seed):
            yield "start gave two states for one seed. Take its random numbers from the seed"
        for _ in range(_LONGEST_GAME):
            states[state] = None
            if not (legal := _legal(game, state)):
                break
            state = game.draw(game.apply(state, rng.choice(legal))[0], rng.getrandbits(64))
        else:
            yield f"random play has not ended after {_LONGEST_GAME:,} moves. Limit a game's length"

    inputs: set[bytes] = set()
    afterstates: dict[bytes, None] = {}
    for state in _some(states, rng):
        with blaming(f"game {game.name}: parse cannot read what format wrote"):
            read = parse_position(game, text := game.format_state(state))
        if read != state or "\n" in text:
            yield f"format must give one line from which parse gets the state back, unlike {text!r}"
        yield from (f"{fault}, in {text}" for fault in _move_faults(game, state))
        inputs |= set(map(bytes, _encoded(game, state)))
        afterstates |= {game.apply(state, action)[0]: None for action in _legal(game, state)}
    if len(inputs) == 1 < len(afterstates):
        yield "encode gives the same for every afterstate, so a net cannot tell them apart"
    for index, afterstate in enumerate(_some(afterstates, rng)):
        faults = _draw_faults(game, afterstate, _DRAWS if index < _DRAWN_FROM else 4)
        yield from (f"{fault}, after {game.format_afterstate(afterstate)}" for fault in faults)


def _some(positions: dict[bytes, None], rng: Random) -> list[bytes]:
    return rng.sample(list(positions), min(_POSITIONS, len(positions)))


def _legal(game: _engine.Game, state: bytes) -> list[int]:
    mask = game.legal(state)
    return [action for action in range(mask.bit_length()) if mask >> action & 1]


def _encoded(game: _engine.Game, state: bytes) -> np.ndarray:
    return game.encode_moves(np.frombuffer(state, np.uint8)[None])[0]


def _move_faults(game: _engine.Game, state: bytes) -> Iterator[str]:
    if (legal := _legal(game, state)) != _legal(game, state):
        yield "the legal actions differ from one call to the next"
    for action in legal:
        if game.apply(state, action) != game.apply(state, action):
            name = game.action_names[action]
            yield f"apply gives two answers for {name}, though all chance belongs in the draw"
    if not np.array_equal(features := _encoded(game, state), _encoded(game, state)):
        yield "encode gives two answers for one afterstate"
    if not game.feature_shape and not np.diff(np.sort(features)).all():
        yield "encode gives the same feature twice for one afterstate"


def _draw_faults(game: _engine.Game, afterstate: bytes, draws: int) -> Iterator[str]:
    drawn = [game.draw(afterstate, seed) for seed in range(draws)]
    if drawn[:4] != [game.draw(afterstate, seed) for seed in range(4)]:
        yield "the draw takes random numbers from somewhere other than rng"
    if not game.lists_outcomes:
        return
    if (outcomes := game.outcomes(afterstate)) != game.outcomes(afterstate):
        yield "outcomes gives two answers"
    shares = [probability for _, probability in outcomes]
    if not abs(sum(shares) - 1) < 1e-6:
        yield f"the probabilities of the outcomes sum to {sum(shares):.7g}, and not to 1"
    if len(dict(outcomes)) < len(shares) or shares != sorted(shares)[::-1] or shares[-1] <= 0:
        yield "the outcomes must be distinct and possible, with the likeliest first"
    counts = Counter(drawn)
    for state in counts.keys() - dict(outcomes).keys():
        yield f"draw gave {game.format_state(state)}, which is none of the outcomes"
    for state, probability in outcomes:
        expected = draws * probability
        if abs(counts[state] - expected) > 6 * math.sqrt(expected) + 6:
            yield (
                f"draw gave {game.format_state(state)} {counts[state]} times in {draws}, though "
                f"its probability is {probability:.4g}"
            )
