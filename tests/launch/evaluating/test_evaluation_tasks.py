"""How an evaluation's games are spread over tasks, and what `eval` says of the best one."""

import json
import sys

import pytest
from support.command import succeed

import chancezero
from chancezero.evaluation.backlog import task_size
from chancezero.evaluation.summaries import full_summary

# The function kills its own worker, once, in the middle of a game.
SCRIPT = """
import json, os, signal
from pathlib import Path
import chancezero
from chancezero.hardware import Resources
from chancezero.launch.clusters.ray_start import embedded_ray

def value(batch, mark=Path("killed").resolve()):
    if (batch.cells != 27).sum(1).min() > 9 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return (batch.cells % 3).sum(1)

options = dict(games=30, cpus=1, luck=True, best_moves=True)
with embedded_ray(Resources(1, 0)):
    summaries = [chancezero.evaluate("take-it-easy", "greedy", value, **options) for _ in "12"]
print(json.dumps(summaries))
"""


@pytest.fixture(scope="module")
def summaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    output = succeed([sys.executable, "-c", SCRIPT], folder).output
    assert (folder / "killed").exists()
    return json.loads(output)


def test_a_killed_workers_games_are_played_again_with_the_same_result(summaries):
    disturbed, calm = (
        {key: value for key, value in each.items() if "seconds" not in key} for each in summaries
    )
    assert disturbed == calm
    assert calm["games"] == 30


def test_the_best_games_moves_lead_to_its_board_and_score(summaries):
    game, best = chancezero.make_game("take-it-easy"), summaries[0]["best_game"]
    pieces, board, score = best["board"].split(), ["."] * 19, 0
    for space in best["actions"]:
        score += game.apply(game.parse(f"{' '.join(board)} | {pieces[space]}"), space)[1]
        board[space] = pieces[space]
    assert score == best["score"] == summaries[0]["max"]
    assert best["moves"] == 19


def test_the_text_has_the_luck_the_lines_and_the_best_game(summaries):
    summary = summaries[0]
    text = full_summary(summary)
    assert f"less luck    {summary['luck_adjusted']['mean']:.2f}" in text
    assert f"line 16-18   {summary['line_rates']['16-18']:.1%}" in text
    assert " ".join(map(str, summary["best_game"]["actions"])) in text
    assert " a move" in text


@pytest.mark.parametrize(
    ("left", "played", "seconds", "expected"),
    [
        (1000, 0, 0, 1),  # nothing is known yet
        (1000, 4, 400, 1),  # long games go one by one
        (10**6, 2, 0.001, 16),
        (10**6, 5000, 10, 500),  # a second's worth
        (40, 5000, 10, 10),  # near the end
    ],
)
def test_task_sizes(left, played, seconds, expected):
    assert task_size(left, 2, played, seconds) == expected
