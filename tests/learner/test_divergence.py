import numpy as np
import pytest

from chancezero.errors import RunError
from chancezero.learner import divergence
from chancezero.learner.divergence import DivergenceCheck

POOR = np.full(1000, 1200.0)


def watch(values, ended=POOR, in_flight=(), check=None):
    check = check or DivergenceCheck(10_000)
    for value in values:
        check.add_scores(ended, in_flight)
        check.add_value(value)
    return check


@pytest.mark.parametrize("value", [1.4e6, -1.4e6, np.inf])
def test_a_net_that_expects_far_more_than_any_game_scores_has_diverged(value):
    with pytest.raises(RunError, match=r"diverged: the net expects .* 1,200\. .*learning_rate"):
        watch([value] * 9)


def test_a_good_run_that_diverges_late_is_noticed_too():
    check = watch([150_000] * 20, ended=[400_000] * 100)
    with pytest.raises(RunError, match="diverged"):
        watch([1.4e6] * 110, check=check)


@pytest.mark.parametrize(
    ("values", "ended", "in_flight"),
    [
        pytest.param([5000] * 20, np.zeros(1000), [0], id="an untrained net with no reward yet"),
        pytest.param([300_000] * 20, POOR, [250_000], id="only the short games have ended"),
        pytest.param([300_000] * 20, [900], [100], id="a strong net's first games"),
        pytest.param([-3e7] * 20, np.full(1000, -2e7), [0], id="large losses"),
        pytest.param([1e3] * 9 + [1e9] * 4 + [1e3] * 9, POOR, [0], id="a spike"),
    ],
)
def test_there_is_no_false_alarm(values, ended, in_flight):
    check = watch(values, ended, in_flight)
    with pytest.raises(RunError, match="diverged"):
        watch([1e12] * 9, check=check)


def test_a_net_whose_values_stay_all_equal_has_diverged():
    check = DivergenceCheck(1)
    for spread in (0, 0, 1e-9, 0, 0):
        check.add_spread(spread)
    with pytest.raises(RunError, match="diverged: the net gives every position the same value"):
        check.add_spread(0)


def test_a_checkpoint_waits_from_a_bad_sign_until_a_good_one(monkeypatch):
    monkeypatch.setattr(divergence, "_DOUBT_SECONDS", 1e6)
    check, doubts = watch([1e3] * 9), []
    for add, signs in ((check.add_value, (1e9, 1e3)), (check.add_spread, (0, 1))):
        for sign in signs:
            add(sign)
            doubts.append(check.in_doubt)
    assert doubts == [True, False, True, False]
