"""Seeded signatures of a few learner steps. They change only when what is learned does."""

import numpy as np
import pytest
import torch

from chancezero import _engine
from chancezero.configs.loading import build_config, override_values
from chancezero.games import engine_game
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import TableLearner
from chancezero.planning.assembly import make_evaluators, make_learner

SHARED = "seed=1 learner.batch=32 learner.steps_per_publish=4 learner.learning_rate=0.05"
SHARED += " learner.adam_beta2=0.999 learner.repeats=0 inference.cpu_backend=float32"
ALPHAZERO = "algorithm.name=alphazero algorithm.td_lambda=0.6 net.quantiles=0"
QUANTILE = "algorithm.name=quantile algorithm.draws=2 algorithm.huber=0.25 net.quantiles=4"
QUANTILE += " algorithm.quantile_share=0.5 algorithm.mean_weight=1 algorithm.shortlist=null"
CLASSIC = "algorithm.name=classic net.name=conv net.quantiles=0 search.full_share=1"


def signature(settings):
    """The last losses, and how far the weights have moved."""
    config = build_config(override_values(f"{SHARED} {settings}".split()))
    game, algorithm = engine_game(config.variant), make_algorithm(config)
    options = _engine.SearchOptions(simulations=8, noise_share=0)
    runner = game.runner(options, seed=0, slots=16, chunk=4, whole_games=algorithm.whole_games)
    runner.run(game.score_model(), 1000)
    learner, (net,) = make_learner(config, False, 1), make_evaluators(config, False, 1)
    net.load(before := learner.weights()[0])
    rng = np.random.default_rng(0)
    rows = algorithm.targets(game, net, algorithm.rows(runner.take_trajectories()), rng)
    for progress in (0, 0.25, 0.5):
        picks = rng.integers(len(rows["state"]), size=config.learner.request_size)
        learner.take_metrics()
        learner.train({k: v[picks] for k, v in rows.items()} | {"version": 0 * picks}, progress)
    torch.set_flush_denormal(False)
    after, metrics = learner.weights()[0], learner.take_metrics()
    moved = sum(np.square(after[name] - before[name]).sum() for name in after) ** 0.5
    return [*(value for name, value in sorted(metrics.items()) if "_loss" in name), float(moved)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (f"game=2048-3x3 {ALPHAZERO} net.name=mlp net.widths=32,16", [1.175, 0.008624, 1.501]),
        (f"game=2048 {ALPHAZERO} net.name=relations net.widths=32,16", [1.319, 0.001357, 2.047]),
        (f"game=take-it-easy {ALPHAZERO} net.name=lines net.widths=16,16", [3.129, 0.1577, 2.766]),
        (f"game=dice {QUANTILE} net.name=mlp net.widths=32,16", [2.273, 0.1344, 0.4596]),
        (
            f"game=take-it-easy {QUANTILE} net.name=lines net.widths=16,16",
            [1.877, 0.6037, 0.0008144, 1.704],
        ),
        (f"game=2048-2x2 {CLASSIC} net.widths=16,16", [0.9183, 0.04371, 0.7002]),
    ],
)
def test_a_net_learns_what_it_did(settings, expected, monkeypatch):
    monkeypatch.setattr(_engine, "has_bfloat16", lambda: False)
    assert signature(settings) == pytest.approx(expected, rel=0.01)


def test_a_table_learns_what_it_did():
    settings = "game=2048-2x2 algorithm.name=ntuple ntuple.coherence=true ntuple.restart_share=0"
    config = build_config(override_values([*settings.split(), "ntuple.relative_from=null"]))
    table = TableLearner(config.variant, config.ntuple, 0.5, 1, np.random.SeedSequence(0))
    table.train(600, 0.5, games=3)
    assert np.abs(table.read_weights(0)).sum() == pytest.approx(74.62, rel=0.01)
