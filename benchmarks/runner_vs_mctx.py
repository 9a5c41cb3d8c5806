"""Simulations per CPU-second of the runner, against mctx's searches on pgx's 2048.

    .venv/bin/pip install --constraint constraints.txt mctx pgx
    .venv/bin/python benchmarks/runner_vs_mctx.py

All sides play whole games on one core, with no net: a move is valued at its points, the legal
moves have equal priors, and no noise is added. Each gets its best of several batch sizes. Then they
take turns, and the median turn counts. Compilation is not timed.

A simulation is one walk from the root and one backup on every side, but they differ in size:

- mctx's stochastic MuZero has chance nodes, as the runner does. It adds one node, an afterstate or
  a state, so reaching a new state can take two simulations. Its root comes before the count.
- mctx's plain MuZero adds one state. It has no chance nodes, and takes the first tile that it draws
  after a move for certain. That is a weaker search, but the cheaper way to use mctx.
- The runner adds a state, and the afterstate above it if that is new, and scores all the state's
  moves. Expanding the root counts as one, and a move without an alternative gets only that one.

mctx is built to batch a net on an accelerator. This measures only what the search costs on a CPU.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import main

from chancezero import _engine
from chancezero.games import engine_game

Player = Callable[[], int]  # Plays on a little, and returns the simulations that it ran.

BATCH_SIZES = (16, 64, 256, 1024)
WARM_UP_MOVES = 30  # Openings have more outcomes than the rest of a game.


def runner_player(games: int, simulations: int) -> Player:
    game = engine_game("2048")
    model = game.score_model()
    runner = game.runner(_engine.SearchOptions(simulations=simulations), seed=0, slots=games)
    runner.run(model, WARM_UP_MOVES * simulations)

    def play() -> int:
        before = runner.counters.simulations
        runner.run(model, 100_000 // games)
        runner.take_played()
        return runner.counters.simulations - before

    return play


def mctx_player(games: int, simulations: int, *, stochastic: bool) -> Player:
    # Imported once the process is pinned, since JAX sizes its thread pools as it starts.
    import jax
    import jax.numpy as jnp
    import mctx
    from mctx._src import policies
    from pgx import play2048

    # mctx samples its noise even for a share of zero.
    policies._add_dirichlet_noise = lambda key, priors, **settings: priors

    # pgx's step also draws the tile and builds an observation. Its parts give mctx afterstates,
    # and spare it that work. A board is int32 [16], and outcome 16 + c is a 4 in cell c.
    cells = jnp.arange(16).reshape(4, 4)
    turned = jnp.stack([jnp.rot90(cells, turns).ravel() for turns in range(4)])
    turned_back = jnp.argsort(turned, axis=1)
    never = -1e9  # A logit. With -inf, a finished game's softmax would be NaN.

    def legal(board: jax.Array) -> Any:
        return play2048._legal_action_mask(board.reshape(4, 4))

    def slide(action: jax.Array, board: jax.Array) -> tuple[jax.Array, jax.Array]:
        rows, points = jax.vmap(play2048._slide_and_merge)(board[turned[action]].reshape(4, 4))
        return rows.ravel()[turned_back[action]], points.sum().astype(jnp.float32)

    def decide(action: jax.Array, board: jax.Array) -> tuple[Any, Any]:
        after, reward = slide(action, board)
        logits = jnp.where(after == 0, jnp.log(jnp.array([[0.9], [0.1]])), never).ravel()
        output = mctx.DecisionRecurrentFnOutput(chance_logits=logits, afterstate_value=reward)
        return output, (after, reward)

    def judged(board: jax.Array, reward: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
        moves = legal(board)
        outcome = {"value": jnp.float32(0), "discount": moves.any().astype(jnp.float32)}
        return jnp.where(moves, 0.0, never), {**outcome, "reward": reward}

    def draw(outcome: jax.Array, afterstate: tuple[jax.Array, jax.Array]) -> tuple[Any, Any]:
        after, reward = afterstate
        board = jnp.where(cells.ravel() == outcome % 16, 1 + outcome // 16, after)
        logits, rest = judged(board, reward)
        return mctx.ChanceRecurrentFnOutput(action_logits=logits, **rest), board

    def step(action: jax.Array, board: jax.Array, key: jax.Array) -> tuple[Any, Any]:
        after, reward = slide(action, board)
        board = play2048._add_random_num(after.reshape(4, 4), key).ravel()
        logits, rest = judged(board, reward)
        return mctx.RecurrentFnOutput(prior_logits=logits, **rest), board

    def step_all(params: None, key: jax.Array, actions: jax.Array, boards: jax.Array) -> Any:
        return jax.vmap(step)(actions, boards, jax.random.split(key, games))

    if stochastic:
        search = partial(
            mctx.stochastic_muzero_policy,
            decision_recurrent_fn=lambda params, key, *batch: jax.vmap(decide)(*batch),
            chance_recurrent_fn=lambda params, key, *batch: jax.vmap(draw)(*batch),
        )
    else:
        search = partial(mctx.muzero_policy, recurrent_fn=step_all)

    starts = jax.vmap(play2048._init)(jax.random.split(jax.random.key(0), games))._board

    def move(_: int, carried: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        boards, key = carried
        key, search_key, draw_key = jax.random.split(key, 3)
        root = mctx.RootFnOutput(
            prior_logits=jnp.zeros((games, 4)), value=jnp.zeros(games), embedding=boards
        )
        illegal = ~jax.vmap(legal)(boards)
        policy = search(
            None, search_key, root, num_simulations=simulations, invalid_actions=illegal
        )
        output, boards = step_all(None, draw_key, policy.action, boards)
        return jnp.where(output.discount[:, None] > 0, boards, starts), key

    # Several moves a call, so that a small batch does not pay for Python.
    moves = max(1, 1024 // games)
    play_moves = jax.jit(lambda count, carried: jax.lax.fori_loop(0, count, move, carried))
    carried = jax.block_until_ready(play_moves(WARM_UP_MOVES, (starts, jax.random.key(1))))

    def play() -> int:
        nonlocal carried
        carried = jax.block_until_ready(play_moves(moves, carried))
        return moves * games * simulations

    return play


def rate(player: Player, seconds: float) -> float:
    """Simulations per second of CPU time, that of all the process's threads."""
    start = time.process_time()
    simulations = player()
    while (spent := time.process_time() - start) < seconds:
        simulations += player()
    return simulations / spent


def compare(*batch_sizes: str, simulations: int = 16, seconds: float = 2, turns: int = 5) -> None:
    """`seconds` is the CPU time of one turn."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    sides: dict[str, Callable[[int, int], Player]] = {
        "runner": runner_player,
        "mctx stochastic": partial(mctx_player, stochastic=True),
        "mctx plain": partial(mctx_player, stochastic=False),
    }
    best: dict[str, Player] = {}
    for name, make_player in sides.items():
        trials = {}
        for games in map(int, batch_sizes or BATCH_SIZES):
            player = make_player(games, simulations)
            trials[player] = rate(player, seconds)
            print(f"{name:>15}, {games:>5} games: {trials[player]:>12,.0f}", flush=True)
        best[name] = max(trials, key=trials.__getitem__)

    rates: dict[str, list[float]] = {name: [] for name in best}
    for _ in range(turns):
        for name, player in best.items():
            rates[name].append(rate(player, seconds))

    print(f"\nSimulations per CPU-second at {simulations} a move, in turns:")
    medians = {name: statistics.median(each) for name, each in rates.items()}
    for name, each in rates.items():
        spread = f"{min(each):,.0f} to {max(each):,.0f}"
        lead = "" if name == "runner" else f"  runner: {medians['runner'] / medians[name]:.1f}x"
        print(f"{name:>15}: {medians[name]:>12,.0f}  ({spread}){lead}")


if __name__ == "__main__":
    main(compare)
