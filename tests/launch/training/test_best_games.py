"""The best game of a real evaluation, and of a real run in W&B."""

import json

from support.command import CHANCEZERO, GAME, Trained, succeed
from support.wandb_offline import read_offline_run

from chancezero.records import load_record


def test_eval_records_its_best_game(tmp_path):
    words = ["--game", GAME, "--agent", "mcts", "sims=4", "--model", "score", "rules.start_tiles=4"]
    more = ["--games", "20", "--seed", "7", "--cpus", "1", "--record", "best.json", "--json"]
    summary = json.loads(succeed([*CHANCEZERO, "eval", *words, *more], tmp_path).output)
    record = load_record(tmp_path / "best.json")
    assert (record.score, record.position(-1)) == (summary["max"], summary["best_game"]["board"])
    assert (record.agent, record.variant.rules.start_tiles) == ("mcts sims=4 with score", [4])
    assert "actions" not in summary["best_game"]


def test_training_logs_its_best_game_as_a_gif(finished: Trained):
    folder = finished.folder
    assert load_record(folder / "best-game.json").score == finished.rows[-1]["final/max"]
    rows = read_offline_run(folder).rows
    (logged,) = [row["media/best-game"] for row in rows if "media/best-game" in row]
    (copy,) = folder.glob(f"wandb/offline-run-*/files/{logged['path']}")
    assert copy.read_bytes() == (folder / "media" / "best-game.gif").read_bytes()
    assert copy.read_bytes().startswith(b"GIF89a")
