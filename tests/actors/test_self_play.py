from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from support.roles import Late

from chancezero.actors.inference import Answer
from chancezero.actors.self_play import Report, SelfPlay, scheduled
from chancezero.arrays import Rows, States, Trajectories, concatenate, row_count, select
from chancezero.configs.schema import SearchConfig, SelfPlayConfig
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.pending import Pending, Ready

SEARCH = SearchConfig(sims=[8], full_share=[1.0], cheap_sims=1)
VERSION = 7


class Player:
    """Self-play over the model `score`. Replay is slow to answer, so a turn is one push."""

    def __init__(
        self,
        game: str = "2048",
        search: SearchConfig = SEARCH,
        games: int = 16,
        seed: int = 0,
        share: float = 1,
        restart_share: float = 0,
    ) -> None:
        self.pushes: list[Rows] = []
        self.leaves_asked = 0
        self._model = engine_game(game).score_model()
        self.role = SelfPlay(
            game,
            SelfPlayConfig(games=games, chunk=4, restart_share=restart_share),
            search,
            np.random.SeedSequence(seed),
            evaluate=self.evaluate,
            make_rows=self.make_rows,
            insert=self.insert,
            share=share,
        )

    def evaluate(self, states: States) -> Pending[Answer]:
        self.leaves_asked += len(states)
        return Ready(Answer(*self._model(states), VERSION))

    def make_rows(self, trajectories: Trajectories) -> Rows:
        positions = trajectories[:, :-1].ravel()
        return {name: positions[name] for name in ("state", "visits", "full")}

    def insert(self, rows: Rows) -> Pending[None]:
        self.pushes.append(rows)
        return Late(lambda: None)

    def play(self, turns: int, progress: float = 0) -> list[Report]:
        return [self.role.play(60, progress) for _ in range(turns)]

    def rows(self) -> Rows:
        return concatenate(self.pushes)


def simulations(rows: Rows) -> np.typing.NDArray[np.float32]:
    """The first simulation expands the root, and each later one visits a move."""
    visits: np.typing.NDArray[np.float32] = rows["visits"].sum(1)
    return visits + 1


@pytest.mark.parametrize(
    ("values", "progress", "expected"),
    [([5], 0.7, 5), ([4, 8], 0, 4), ([4, 8], 0.25, 5), ([4, 8], 1, 8), ([0, 10, 2], 0.75, 6)],
)
def test_a_schedule_is_straight_lines(values: list[int], progress: float, expected: int) -> None:
    assert scheduled(values, progress) == expected


def test_simulations_follow_the_schedule() -> None:
    player = Player(search=replace(SEARCH, sims=[4, 12]))
    for progress, expected in [(0, 4), (0.5, 8), (1, 12)]:
        player.play(6, progress)
        latest = player.pushes[-1]
        assert set(simulations(latest)[latest["full"]]) == {expected}


def test_the_playout_cap_gives_a_share_of_moves_the_full_search() -> None:
    player = Player(search=replace(SEARCH, full_share=[0.25], cheap_sims=3), games=64)
    player.play(20)
    rows = player.rows()
    assert rows["full"].mean() == pytest.approx(0.25, abs=0.04)
    assert set(simulations(rows)[rows["full"]]) == {8}
    assert set(simulations(rows)[~rows["full"]]) - {1} == {3}  # a forced move gets 1


def test_reports_count_every_move_leaf_and_game() -> None:
    player = Player("2048-2x2", games=15)
    reports = player.play(20)
    results = np.concatenate([report.results for report in reports])
    unfinished = player.role.unfinished_games()
    assert len(results) > 15 == row_count(unfinished)
    moves = results["moves"].sum() + unfinished["moves"].sum()
    assert sum(report.positions for report in reports) == moves
    assert sum(report.leaves for report in reports) == player.leaves_asked - 15  # one waits a game
    assert set(player.rows()["version"]) == {VERSION}


def test_replay_gets_its_share_of_the_positions() -> None:
    player = Player(games=64, share=0.25)
    played = sum(report.positions for report in player.play(150))
    assert row_count(player.rows()) / played == pytest.approx(0.25, abs=0.04)


def test_values_that_are_not_finite_are_named_as_divergence() -> None:
    class Diverged(Player):
        def evaluate(self, states: States) -> Pending[Answer]:
            q, prior, version = super().evaluate(states).result(0)
            return Ready(Answer(q + np.inf, prior, version))

    with pytest.raises(RunError, match=r"diverged.*learner\.learning_rate"):
        Diverged().play(1)


def test_play_waits_until_replay_answers() -> None:
    answer: Future[None] = Future()

    class Blocked(Player):
        def insert(self, rows: Rows) -> Pending[None]:
            super().insert(rows)
            return answer

    player = Blocked()
    assert any(player.role.play(0.02, 0).leaves == 0 and player.pushes for _ in range(500))
    assert len(player.pushes) == 1
    answer.set_result(None)
    assert any(player.role.play(0.02, 0).positions for _ in range(500))
    assert len(player.pushes) > 1


def test_late_answers_from_the_net_change_no_game() -> None:
    class Delayed(Player):
        def evaluate(self, states: States) -> Pending[Answer]:
            answer = super().evaluate(states).result(0)
            return Late(lambda: answer)

    prompt, delayed = Player(), Delayed()
    prompt.play(3)
    while len(delayed.pushes) < 3:
        delayed.play(1)
    np.testing.assert_equal(delayed.rows(), prompt.rows())


def test_the_seed_decides_the_games_and_no_two_are_alike() -> None:
    first, again, other = Player(seed=1), Player(seed=1), Player(seed=2)
    for player in (first, again, other):
        player.play(10)
    np.testing.assert_equal(again.rows(), first.rows())
    states = [player.role.unfinished_games()["state"] for player in (first, other)]
    assert len(np.unique(np.concatenate(states), axis=0)) == 32


def as_set(games: Rows) -> set[tuple[bytes, float, int]]:
    return set(zip(map(bytes, games["state"]), games["score"], games["moves"], strict=True))


@pytest.mark.parametrize("slots", [5, 16, 21])
def test_continue_games_takes_as_many_as_fit_and_plays_them_on(slots: int) -> None:
    earlier = Player()
    earlier.play(10)
    games = earlier.role.unfinished_games()

    later = Player(games=slots, seed=1)
    later.role.continue_games(games)
    taken = later.role.unfinished_games()
    assert as_set(taken) & as_set(games) == as_set(select(games, slice(slots)))
    later.play(3)
    assert (np.sort(later.role.unfinished_games()["moves"]) > np.sort(taken["moves"])).all()


@pytest.mark.parametrize("share", [0, 0.9])
def test_the_results_leave_out_restarted_games(share):
    reports = Player("2048-2x2", restart_share=share).play(40)
    counted = sum(report.results["moves"].sum() for report in reports)
    ratio = counted / sum(report.positions for report in reports)
    assert 0 < ratio < 0.5 if share else 0.5 < ratio <= 1
