import pytest

from chancezero.configs.schema import StopConfig
from chancezero.runs.budget import Period, progress, seconds_left
from chancezero.runs.checkpoints import Totals


@pytest.mark.parametrize(
    ("stop", "done", "left"),
    [
        (StopConfig(), 0, None),
        (StopConfig(minutes=2), 0.25, 90),
        (StopConfig(games=20), 0.5, 30),
        (StopConfig(positions=10_000), 0.1, 270),
        (StopConfig(minutes=2, games=20, positions=10_000), 0.5, 30),
        (StopConfig(minutes=2, games=5), 1, 0),
    ],
)
def test_the_nearest_limit_counts(stop: StopConfig, done: float, left: float | None) -> None:
    totals = Totals(positions=1000, games=10, seconds=30)
    assert progress(stop, totals) == done
    assert seconds_left(stop, totals) == left


def test_there_is_no_estimate_before_the_first_game() -> None:
    assert seconds_left(StopConfig(games=20), Totals(positions=5, seconds=1)) is None


def test_a_period_keeps_its_beat_across_a_resume_and_does_not_catch_up() -> None:
    period = Period(10, now=25)
    assert [now for now in (26, 29, 30, 31, 75, 76, 80) if period.due(now)] == [30, 75, 80]
