import json

import numpy as np
import pytest

from chancezero.agents import Agent
from chancezero.arrays import Results
from chancezero.evaluation.play import play
from chancezero.evaluation.statistics import score_metrics, summarise
from chancezero.games import engine_game
from chancezero.models import BuiltinModel
from chancezero.searches.runner import Random


def results_of(*games: tuple[int, int, int]) -> Results:
    """Each game is its score, its moves and its largest tile."""
    names = engine_game("2048").milestone_names
    results = play("2048", Agent(Random(), BuiltinModel("score")), 0, range(len(games))).results
    results["score"], results["moves"], tiles = np.transpose(games)
    results["evaluations"] = 3 * results["moves"]
    results["milestones"] = [(2 << names.index(str(tile))) - 1 for tile in tiles]
    return results


RESULTS = results_of((10, 1, 512), (20, 2, 1024), (30, 3, 2048), (100, 4, 2048))


def test_a_summary_by_hand() -> None:
    summary = json.loads(json.dumps(summarise("2048", RESULTS)))
    rates = summary.pop("tile_rates")
    assert [rates[tile] for tile in ("512", "1024", "2048", "4096")] == [1, 0.75, 0.5, 0]
    assert summary == {
        "games": 4,
        "mean": 40,
        "stderr": pytest.approx(((30**2 + 20**2 + 10**2 + 60**2) / 3 / 4) ** 0.5),
        "median": 25,
        "min": 10,
        "max": 100,
        "moves": 10,
        "evaluations_per_move": 3,
    }


def test_one_game_has_no_standard_error() -> None:
    metrics = score_metrics("2048", RESULTS[:1])
    assert metrics["stderr"] is None
    assert sum(metrics["scores"]["counts"]) == 1


def test_metrics_are_flat_with_a_histogram_of_every_game() -> None:
    metrics = score_metrics("2048", RESULTS)
    assert (metrics["mean"], metrics["tile_rates/2048"]) == (40, 0.5)
    counts, edges = metrics["scores"]["counts"], metrics["scores"]["edges"]
    assert (sum(counts), edges[0], edges[-1], len(edges)) == (4, 10, 100, len(counts) + 1)
