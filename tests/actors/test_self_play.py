from dataclasses import dataclass, replace

import numpy as np
import pytest

import chancezero
from chancezero import _engine
from chancezero.actors.inference import Answer, InferenceClient
from chancezero.actors.self_play import Played, SelfPlay
from chancezero.arrays import Rows, Trajectories, concatenate, row_count, select
from chancezero.configs.schema import SearchConfig, SelfPlayConfig
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.schedules import scheduled
from chancezero.traits import Traits

SEARCH = SearchConfig(sims=[8], full_share=[1.0], cheap_sims=1)
VERSION = 7


class Player:
    """Self-play over the model `score`. A turn is one push."""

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
        self.calls: list[int] = []
        self._model = engine_game(game).score_model()
        self.role = SelfPlay(
            engine_game(game),
            SelfPlayConfig(games=games, chunk=4, restart_share=restart_share),
            search,
            np.random.SeedSequence(seed),
            net=InferenceClient(self.answer),
            traits=Traits("a net"),
            make_rows=self.make_rows,
            insert=self.pushes.append,
            push_size=games,
            share=share,
        )

    def answer(self, request) -> Answer:
        self.calls.append(len(request.columns[0]))
        return Answer(self._model(*request.columns), VERSION)

    def make_rows(self, trajectories: Trajectories) -> Rows:
        positions = trajectories[:, :-1].ravel()
        return {name: positions[name] for name in ("state", "visits", "full", "q", "action")}

    def play(self, turns: int, progress: float = 0) -> Played:
        goal = len(self.pushes) + turns
        while len(self.pushes) < goal:
            self.role.step(progress)
        return self.role.take_played()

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
        player.play(12, progress)
        latest = player.pushes[-1]
        assert set(simulations(latest)[latest["full"]]) == {expected}


def test_the_playout_cap_gives_a_share_of_moves_the_full_search() -> None:
    player = Player(search=replace(SEARCH, full_share=[0.25], cheap_sims=3), games=64)
    player.play(40)
    rows = player.rows()
    assert rows["full"].mean() == pytest.approx(0.25, abs=0.04)
    assert set(simulations(rows)[rows["full"]]) == {8}
    assert set(simulations(rows)[~rows["full"]]) - {1} == {3}  # a forced move gets 1


def test_reports_count_every_move_leaf_and_game() -> None:
    player = Player("2048-2x2", games=15)
    steps = [player.role.step(0) for _ in range(200)]
    reports = [player.role.take_played()]
    assert np.sum(steps, 0).tolist() == [reports[0].positions, len(reports[0].results)]
    reports += [player.play(5) for _ in range(4)]
    results, unfinished = np.concatenate([each.results for each in reports]), reports[-1].games
    assert len(results) > 15 == row_count(unfinished)
    moves = results["moves"].sum() + unfinished["moves"].sum()
    assert sum(report.positions for report in reports) == moves
    assert sum(report.leaves for report in reports) == sum(player.calls)
    assert set(player.rows()["version"]) == {VERSION}


def test_replay_gets_its_share_of_the_positions() -> None:
    player = Player(games=64, share=0.25)
    played = player.play(150).positions
    assert row_count(player.rows()) / played == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("name", ["mcts", f"{__name__}:LastMove"])
def test_values_that_are_not_finite_are_named_as_divergence(name) -> None:
    class Diverged(Player):
        def answer(self, request) -> Answer:
            (q, prior), version = super().answer(request)
            return Answer((q + np.inf, prior), version)

    with pytest.raises(RunError, match=r"diverged.*learner\.learning_rate"):
        Diverged(search=replace(SEARCH, name=name)).play(1)


def test_a_search_fills_a_call_with_few_games():
    calls = {}
    for leaves in (1, 16):
        player = Player("take-it-easy", replace(SEARCH, sims=[64], leaves=leaves))
        player.play(10)
        calls[leaves] = np.median(player.calls)
    assert calls[1] == 16
    assert calls[16] > 4 * 16


def test_the_games_of_a_fixed_length_are_at_every_stage():
    player = Player("take-it-easy", replace(SEARCH, full_share=[0.0]), games=19 * 4)
    moves = player.play(30).games["moves"]
    assert np.bincount(moves, minlength=19).tolist() == [4] * 19


def test_the_first_games_of_2048_are_not_in_step():
    moves = Player(search=replace(SEARCH, full_share=[0.0]), games=100).play(20).games["moves"]
    assert len(set(moves)) > 20


def test_the_seed_decides_the_games_and_no_two_are_alike() -> None:
    players = first, again, _ = Player(seed=1), Player(seed=1), Player(seed=2)
    states = [player.play(20).games["state"] for player in players]
    np.testing.assert_equal(again.rows(), first.rows())
    assert len(np.unique(np.concatenate(states[1:]), axis=0)) == 32


def as_set(games: Rows) -> set[tuple[bytes, float, int]]:
    return set(zip(map(bytes, games["state"]), games["score"], games["moves"], strict=True))


@pytest.mark.parametrize("slots", [5, 16, 21])
def test_continue_games_takes_as_many_as_fit_and_plays_them_on(slots: int) -> None:
    games, later = Player().play(20).games, Player(games=slots, seed=1)
    later.role.continue_games(select(games, slice(slots)))
    taken = later.role.take_played().games
    assert as_set(taken) & as_set(games) == as_set(select(games, slice(slots)))
    kept = slice(row_count(games))  # the other slots begin their own games later
    assert (later.play(3).games["moves"][kept] > taken["moves"][kept]).all()


@pytest.mark.parametrize("share", [0, 0.9])
def test_the_results_leave_out_restarted_games(share):
    played = Player("2048-2x2", restart_share=share).play(120)
    ratio = played.results["moves"].sum() / played.positions
    assert 0 < ratio < 0.5 if share else 0.5 < ratio <= 1


def test_a_restarted_game_that_a_successor_takes_over_still_counts_in_no_score():
    games = Player("2048-2x2", games=200, restart_share=0.6).play(60).games
    marked = {**games, "score": games["score"] + 1e6}
    successor = Player("2048-2x2", games=200, seed=1)
    successor.role.continue_games(marked)
    results = successor.play(60).results
    assert 0 < (results["score"] >= 1e6).sum() == (~games["restarted"]).sum() < 200


@dataclass
class LastMove(chancezero.Search):
    """Its q, its move and its policy all disagree."""

    sims: int = 0
    offset: float = 0

    def search(self, roots):
        assert roots.training
        roots.evaluate()
        legal = roots.legal
        q = np.broadcast_to(self.sims + self.offset - np.arange(4), legal.shape)
        return chancezero.Decision(q, (legal * np.arange(4)).argmax(1), 3 * legal)


def test_a_users_search_decides_the_full_share_and_is_what_replay_gets():
    search = SearchConfig(
        f"{__name__}:LastMove", {"offset": 0.5}, sims=[4, 12], full_share=[0.25], cheap_sims=3
    )
    player = Player(search=search, games=64)
    played = player.play(40, progress=0.5)
    rows = player.rows()
    full, legal = rows["full"], engine_game("2048").legal_moves(rows["state"])
    assert full.mean() == pytest.approx(0.25, abs=0.04)
    assert set(simulations(rows)[~full]) - {1} == {3}
    legal, q = legal[full], rows["q"][full]
    np.testing.assert_equal(q[legal], (8.5 - np.nonzero(legal)[1]).astype(np.float32))
    np.testing.assert_equal(rows["action"][full], (legal * np.arange(4)).argmax(1))
    np.testing.assert_allclose(rows["visits"][full], legal / legal.sum(1, keepdims=True), rtol=1e-6)
    assert played.leaves == sum(player.calls)


def test_a_built_in_search_plays_by_its_name():
    player = Player("2048-2x2", replace(SEARCH, name="expectimax", args={"depth": 2}))
    player.play(10)
    rows = player.rows()
    agent = chancezero.Agent("expectimax", "score", game="2048-2x2", depth=2)
    loaded = agent.model._loaded
    found = agent.search.analyse(loaded.game, loaded, rows["state"][rows["full"]])
    np.testing.assert_allclose(rows["q"][rows["full"]][found.legal], found.q[found.legal], 1e-6)
    np.testing.assert_equal(rows["visits"][rows["full"]] > 0, found.best)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"args": {"sims": 3}}, "mcts takes no search.args"),
        ({"name": "uct", "full_share": [0.0]}, "Raise search.full_share"),
        ({"name": "uct", "args": {"sim": 3}}, "Did you mean 'sims'"),
        ({"name": "math:pi"}, "is no search"),
    ],
)
def test_a_search_that_cannot_play_is_refused(change, cause):
    with pytest.raises(chancezero.UsageError, match=cause):
        Player(search=replace(SEARCH, **change))


@pytest.mark.parametrize("moves", [[], [0, 0], [4], [255]])
def test_the_runner_refuses_moves_that_do_not_fit_its_roots(moves):
    runner = engine_game("dice").runner(_engine.SearchOptions(), seed=0, slots=1)
    assert runner.full_roots().tolist() == [0]
    with pytest.raises(ValueError, match="move"):
        runner.impose(np.array(moves, np.uint8))
