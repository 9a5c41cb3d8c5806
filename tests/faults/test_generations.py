"""The classic recipe through `chancezero train`: generations, a lost actor, and a resume."""

import json
import re
import signal

from support.command import CHANCEZERO, GAME, TINY, Trained, succeed
from support.faults import Training, signal_all

SETTINGS = [
    *TINY,
    "search.full_share=1",
    "inference.cpu_backend=auto",
    "teacher.agent=uct sims=8",
    "teacher.model=score",
    "teacher.games=20",
    "eval.every_games=200",
    "eval.agent=policy",
    "eval.final_games=0",
]


def test_each_generation_is_evaluated_across_a_lost_actor_and_a_resume(tmp_path):
    folder = tmp_path / "run"
    command = [*CHANCEZERO, "train", "2048-alphazero-classic", *SETTINGS, "--run", str(folder)]
    with Training(command, folder) as training:
        training.says("Generation")
        signal_all(training.actors("self-play"), signal.SIGKILL)
        training.learns(lambda row: row.get("actors/replaced"))
        training.signal(signal.SIGINT)
        first = Trained.read(folder, training.finish())

    games = first.checkpoint.totals.games
    ended = succeed([*command, f"stop.games={games + 700}"], tmp_path)
    rows = Trained.read(folder, ended).rows[len(first.rows) :]
    generations = [int(number) for number in re.findall(r"Generation (\d+)", ended.output)]
    assert generations == sorted(set(generations))
    assert generations[0] > games // 200
    scored = [row["eval/positions"] for row in [*first.rows, *rows] if "eval/positions" in row]
    begun = first.ended.output.count("Generation") + len(generations)
    assert len(scored) == len(set(scored)) == 1 + begun  # and the one after the teacher

    hint = [
        *CHANCEZERO,
        "hint",
        "--game",
        GAME,
        "--board",
        "2 2/4 8",
        "--json",
        "--model",
        str(folder),
    ]
    assert json.loads(succeed(hint, tmp_path).output)["best"] in ("left", "right")
