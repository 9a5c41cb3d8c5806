"""Training games that begin at a position of the game before."""

from itertools import pairwise

import numpy as np
import pytest
from support.roles import CLASSIC

from chancezero import _engine
from chancezero.games import engine_game

GAMES = 600


def played(name, share, classic=False):
    """One slot's results, and its trajectory of whole games."""
    game, options = engine_game(name), _engine.SearchOptions(classic=classic)
    runner = game.runner(
        options, seed=1, slots=1, games=GAMES, whole_games=True, restart_share=share
    )
    runner.run(game.score_model(), 10**9)
    return runner.take_played()[0], runner.take_trajectories()


def games_in(trajectory):
    return np.split(trajectory[0], 1 + np.flatnonzero(trajectory["last"][0])[:-1])


@pytest.mark.parametrize("name", ["2048-3x3", "take-it-easy"])
@pytest.mark.parametrize("share", [0, 0.3])
def test_that_share_go_on_from_the_game_before_and_are_not_scored(name, share):
    results, trajectory = played(name, share)
    games = games_in(trajectory)
    scored = set(results["index"])
    assert len(games) == GAMES
    assert 1 - len(scored) / GAMES == pytest.approx(share, rel=0.25)
    for result in results:
        game = games[result["index"]]
        assert (result["moves"], result["score"]) == (len(game), game["reward"].sum())
    for index, (earlier, game) in enumerate(pairwise(games), 1):
        if index not in scored:
            assert (earlier["state"] == game["state"][0]).all(1).any()


def test_a_restarted_games_classic_target_is_its_own_points_to_come():
    results, trajectory = played("2048-3x3", 0.5, classic=True)
    own = np.array([game["reward"].sum() for game in games_in(trajectory)])
    firsts = CLASSIC.rows(trajectory)["value"][np.roll(trajectory["last"][0], 1)]
    np.testing.assert_allclose(np.expm1(firsts * _engine.LOG_SCALE), own, rtol=1e-4)
    assert len(results) < 0.6 * GAMES


def noisy(share, moves):
    """Greedy play's trajectories and scored games, with that much noise."""
    game = engine_game("2048-3x3")
    noise = {"noisy_share": share, "random_moves": moves}
    runner = game.runner(_engine.SearchOptions(), seed=1, slots=40, chunk=4, **noise)
    runner.run(game.heuristic_model(), 2000)
    return runner.take_trajectories(), runner.take_played()[0], runner.unfinished_games()


def test_noisy_games_end_sooner_and_count_in_no_score():
    (plain, all_scored, _), (_, scored, in_flight) = noisy(0, 0.5), noisy(0.5, 0.5)
    assert noisy(0.9, 0.5)[0]["last"].mean() > 1.2 * plain["last"].mean()
    assert in_flight["restarted"].tolist() == [False] * 20 + [True] * 20
    assert len(scored) == pytest.approx(len(all_scored) / 2, rel=0.15)
    assert scored["score"].mean() == pytest.approx(all_scored["score"].mean(), rel=0.1)


def test_no_random_move_is_in_a_trajectory():
    played, game = noisy(0.9, 0.5)[0][::20], engine_game("2048-3x3")
    chosen = np.take_along_axis(played["q"], played["action"][..., None], 2)[..., 0]
    assert (chosen == played["q"].max(2)).all()
    for row in played:
        for move, following in pairwise(row):
            draws = game.outcomes(game.apply(move["state"].tobytes(), int(move["action"]))[0])
            assert move["last"] or following["state"].tobytes() in dict(draws)
