"""Feeds every entry point of the engine bad input. It must answer, or raise an ordinary error.

Usage: python engine_fuzz.py arguments|threads [SEED]
"""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from chancezero import _engine

CALLS = 200  # for each entry point of each game
DTYPES = "? u1 i1 i2 >i2 i4 i8 u8 f2 f4 >f4 f8 c8 O S3 M8[s]".split()  # noqa: SIM905
EXTREMES = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-45, -1, 0, 24, 255, 32767]
# No integer here is both large and allowed, since that only asks for much memory or time.
JUNK = [None, "", "2048", "\udcff", b"", b"\xff" * 16, -1, 0, 33, 2**64, -(2**63), 0.5, np.nan]
JUNK += [np.inf, [], [None], [[]], [[1, 2], [3]], {}, object(), np.float32(1), np.zeros(())]


def random_weights(game, rng):
    shapes = [(game.features, 32), (33, 16), (17, 16)]
    return [rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]


def pick(rng, items):
    return items[rng.integers(len(items))]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def with_extremes(array, rng):
    extremes = np.array(EXTREMES).astype(array.dtype)
    return np.where(rng.random(array.shape) < 0.05, pick(rng, extremes), array)


def spoiled_array(array, rng):
    ways = [
        lambda: array.astype(pick(rng, DTYPES)),
        lambda: array.reshape(pick(rng, [(-1,), (-1, 1), (1, -1), (1, *array.shape)])),
        lambda: array.T,
        lambda: array[: rng.integers(len(array))],
        lambda: array[..., : rng.integers(array.shape[-1])],
        lambda: np.tile(array, pick(rng, [(2, 1), (1, 2)])),
        lambda: np.empty(pick(rng, [(0, 0), (2**40, 0), (0, 2**40)]), array.dtype),
        lambda: np.flip(array),
        lambda: np.asfortranarray(array),
        lambda: np.broadcast_to(array.flat[0], array.shape),
        lambda: np.ma.masked_equal(array, 0),
        lambda: misaligned(array),
        lambda: np.frombuffer(rng.bytes(array.nbytes), array.dtype).reshape(array.shape),
        lambda: with_extremes(array, rng),
        lambda: np.full(array.shape, pick(rng, EXTREMES)).astype(array.dtype),
    ]
    return pick(rng, ways)()


def spoiled(value, rng):
    """Mostly a near miss, which gets further into the engine than junk does."""
    if rng.random() < 0.8:
        if isinstance(value, np.ndarray):
            return spoiled_array(value, rng)
        if isinstance(value, bytes | str):
            text = bytearray(value.encode() if isinstance(value, str) else value)
            start = rng.integers(len(text))
            text[start : start + pick(rng, [0, 1, 1, 1, 2])] = [rng.integers(pick(rng, [32, 256]))]
            return text.decode("latin-1") if isinstance(value, str) else bytes(text)
        if isinstance(value, list):
            index = rng.integers(len(value))
            replacement = pick(rng, [[], [value[index]] * 2, *[[spoiled(value[index], rng)]] * 4])
            return value[:index] + replacement + value[index + 1 :]
    return pick(rng, JUNK)


def entry_points(game, rng):
    """Each entry point, followed by arguments that it accepts."""
    options = _engine.SearchOptions(simulations=8, noise_share=0.25)
    classic = _engine.SearchOptions(simulations=8, classic=True)
    runner = game.runner(options, seed=0, slots=20, chunk=2)
    score = game.score_model()
    runner.run(score, 50)
    states = runner.ask()
    state = states[0].tobytes()
    action = game.legal(state).bit_length() - 1
    afterstate, _ = game.apply(state, action)
    q, prior = score(states)
    weights = random_weights(game, rng)
    features, _, _ = game.encode_moves(states)
    activations = _engine.mlp_forward(weights, features)

    def run_net(weights):
        game.runner(options, seed=0, slots=2).run(game.mlp_model(weights), 20)

    def run_options(*values):
        names = ["choice", "simulations", "cheap_simulations", "full_share", "noise_alpha"]
        names += ["noise_share", "exploration", "model_weight", "temperature", "endgame", "leaves"]
        options = _engine.SearchOptions(**dict(zip(names, values, strict=True)))
        game.runner(options, seed=0, slots=2).run(score, 20)

    def run_workload(options, *values):
        names = ["seed", "slots", "first_game", "games", "chunk", "restart_share", "whole_games"]
        names += ["stagger"]
        runner = game.runner(options, **dict(zip(names, values, strict=True)))
        runner.run(score, 20)
        runner.tell(*score(runner.ask()))
        runner.take_trajectories()
        runner.take_played()
        runner.unfinished_games()

    def run_continued(states, scores, moves, restarted):
        runner = game.runner(options, seed=0, slots=20, chunk=2)
        runner.continue_games(states, scores, moves, restarted)
        runner.run(score, 20)

    def answer_with(answer):
        try:
            game.python_model(lambda _: answer)(states)
        except RuntimeError as error:  # pybind11's, for an answer that is not two arrays
            raise TypeError from error

    actions = prior.argmax(1).astype(np.uint8)
    first = np.array(
        [game.legal(game.replay(0, 0, actions[:0])[0].tobytes()).bit_length() - 1], "u1"
    )
    calls = []
    if game.tokens:
        shapes = [(game.token_rows, 16), (33, 16), (17, 16), (17, 16)]
        lines = [rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
        scores = np.zeros((len(states), 3 * game.tokens), np.float32)
        calls += [
            (game.encode_tokens, states, prior > 0),
            (game.claims, states),
            (game.shortlist, states, np.arange(len(states)), scores, 2, 1.0),
            (lambda *net: game.lines_model(*net)(states), lines, 1.0),
            (game.lines_model(lines, 1.0), states, prior > 0),
        ]
    if game.feature_sets:
        related = [
            rng.normal(0, 0.1, (game.feature_sets["relations"][0], 32)).astype(np.float32),
            *weights[1:],
        ]
        calls += [
            (game.encode_relations, states, prior > 0),
            (lambda *net: game.relations_model(*net)(states), related, 1.0),
        ]
    if game.side:
        calls += [(game.cells, states)]
    if _engine.solvable.get(game.name) == 2:
        starts, entries, _ = _engine.solve(game, 1, 1000, id)
        calls += [
            (_engine.solve, game, 2, 1000, id),
            (lambda *table: _engine.exact_model(game, *table)(states), starts, entries),
            (_engine.exact_model(game, starts, entries), states),
        ]

    return [
        *calls,
        (game.analyse, options, score, states, 0, 1.0),
        (game.legal_moves, states),
        (game.afterstates, states),
        (game.successors, states, actions, 2, 0),
        (game.replay, 0, 0, first),
        (answer_with, [q, prior]),
        (game.start, 0),
        (game.parse, game.format_state(state)),
        (game.format_state, state),
        (game.format_afterstate, afterstate),
        (game.legal, state),
        (game.apply, state, action),
        (game.outcomes, afterstate),
        (game.encode_moves, states, prior > 0),
        (score, states),
        (game.mlp_model(weights), states, prior > 0),
        (runner.tell, q, prior),
        (runner.set_options, options),
        (runner.run, score, 1),
        (_engine.dense, activations[0], weights[1]),
        (_engine.embed, weights[0], features),
        (_engine.embed_backward, weights[0], features, activations[0]),
        (_engine.mlp_forward, weights, features),
        (_engine.mlp_backward, weights, features, activations, activations[-1]),
        (run_net, weights),
        (run_continued, states, *(np.ones(len(states), kind) for kind in (float, np.uint32, bool))),
        (run_options, _engine.Choice.BEST_PRIOR, 4, 2, 0.5, 0.3, 0.25, 0.1, 1.0, 1.0, 2, 3),
        (run_workload, options, 0, 2, 2**64 - 2, 4, 3, 0.5, False, 7),
        (run_workload, classic, 0, 2, 0, 4, 3, 0, True, 0),
    ]


def fuzz_arguments(game, rng):
    for function, *sound in entry_points(game, rng):
        refused = 0
        for _ in range(CALLS):
            arguments = list(sound)
            for index in set(rng.integers(len(sound), size=pick(rng, [1, 1, 2]))):
                arguments[index] = spoiled(sound[index], rng)
            try:
                function(*arguments)
            except (TypeError, ValueError):
                refused += 1
        assert refused > 0, f"{function} accepts anything"
        function(*sound)


def fuzz_threads(game, rng):
    """One thread scribbles on the arrays and pokes at the runner that another is using."""
    options = _engine.SearchOptions(simulations=8)
    runner = game.runner(options, seed=0, slots=256, chunk=2)
    weights = random_weights(game, rng)
    model = game.mlp_model(weights)
    states = runner.ask()
    q, prior = model(states)
    features, _, _ = game.encode_moves(states)
    shared = [(array, array.copy()) for array in (states, q, prior, features)]
    uses = [
        lambda: runner.run(model, 4),
        lambda: runner.tell(q, prior),
        lambda: model(states),
        lambda: game.encode_moves(states),
        lambda: _engine.mlp_forward(weights, features),
    ]
    pokes = [runner.ask, runner.take_trajectories, runner.take_played, *uses[:2]]
    pokes += [runner.unfinished_games]
    pokes += [lambda: runner.set_options(options), lambda: runner.counters]
    done = Counter()

    def use():
        while min(done["used"], done["turned away"]) < 50:
            with suppress(ValueError, RuntimeError):
                uses[done["used"] % len(uses)]()
                done["used"] += 1

    with ThreadPoolExecutor(1) as thread:
        using = thread.submit(use)
        while not using.done():
            array, sound = pick(rng, shared)
            array.view(np.uint8)[:] = 255
            array[:] = sound
            try:
                pick(rng, pokes)()
            except RuntimeError:
                done["turned away"] += 1
        using.result()


def main(scenario, seed="0"):
    fuzz = {"arguments": fuzz_arguments, "threads": fuzz_threads}[scenario]
    sys.setswitchinterval(1e-4)
    with np.errstate(all="ignore"):
        for name in sorted(_engine.games):
            fuzz(_engine.games[name](), np.random.default_rng(int(seed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
