"""The evaluations in the course of a run."""

import re

from support.command import Trained, succeed, train_command


def test_every_score_that_is_printed_is_kept_and_comes_at_its_count(tmp_path):
    settings = ["stop.positions=7000", "eval.every_positions=1000", "metrics.every_seconds=1000"]
    ended = succeed(train_command(tmp_path / "run", *settings), tmp_path)
    rows = Trained.read(tmp_path / "run", ended).rows
    kept = [row for row in rows if "eval/mean" in row]
    printed = re.findall(r"greedy scores ([\d.]+)", ended.output)
    assert [f"{row['eval/mean']:.2f}" for row in kept] == printed
    # An actor has 64 games, and halts after the call of the net in which it passes the count.
    past = [divmod(row["eval/positions"], 1000) for row in kept]
    assert [count for count, _ in past] == [1, 2, 3, 4, 5, 6]
    assert all(extra < 64 for _, extra in past)
    assert 7000 <= rows[-1]["positions"] < 7064
    assert rows[-1]["final/games"] == 20
