"""Tables in this process: learning, the model and its file."""

import gc
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from chancezero import _engine
from chancezero.agents import Agent
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.large_arrays import PIECE, packed
from chancezero.launch.evaluating.job import prepare_agent
from chancezero.learner.ntuple import TableLearner, table_sizes
from chancezero.loaded import LoadedModel
from chancezero.models import load_model, save_model
from chancezero.ntuple.config import NtupleConfig
from chancezero.ntuple.layout import Layout
from chancezero.ntuple.model import TableModel
from chancezero.rules import Rules, Variant
from chancezero.searches.analysis import batch_of
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy

PERFECT_2X2 = 66.964149457
PAIRS = NtupleConfig(patterns="pairs", stages=[])


def learner_of(game: Variant, config: NtupleConfig = PAIRS, threads: int = 1) -> TableLearner:
    return TableLearner(game, config, 0.5, threads, np.random.SeedSequence(1))


def model_of(learner: TableLearner, game: str, config: NtupleConfig = PAIRS) -> TableModel:
    pieces = range(-(-table_sizes(game, config)["weights"] // PIECE))
    weights = np.concatenate([learner.read_weights(number) for number in pieces])
    return TableModel(game, config.layout(game), weights)


def random_table(downgrade_from: int | None = None, relative_from: int | None = None) -> TableModel:
    layout = Layout([[0, 1, 2], [5, 6]], [4096], 100.0, relative_from)
    weights = np.random.default_rng(0).random(layout.shape("2048").weights, np.float32)
    return TableModel("2048", layout, weights, downgrade_from)


def q_of(model: Any, board: str) -> list[float]:
    game = engine_game(model.game)
    return model.load(game)(np.frombuffer(game.parse(board), np.uint8)[None])[0][0].tolist()


@pytest.mark.parametrize("coherence", [False, True])
def test_2x2_is_learned_to_perfection(coherence: bool) -> None:
    """On one thread, which repeats exactly: greedy play sometimes never tries a good move again."""
    config = NtupleConfig(patterns="0,1,2,3", coherence=coherence, initial_value=200)
    learner = learner_of(Variant("2048-2x2"), config)
    for rate in (0.1, 0.03, 0.01):
        learner.train(60, rate * (10 if coherence else 1), games=20_000)
    agent = Agent(Greedy(), model_of(learner, "2048-2x2", config))
    mean = play("2048-2x2", agent, 0, range(20_000)).results["score"].mean()
    assert mean == pytest.approx(PERFECT_2X2, abs=1)  # the standard error is 0.3


@pytest.mark.parametrize(
    ("game", "least", "threads"), [("2048", 8000, 1), ("2048-3x3", 600, 1), ("2048", 8000, 2)]
)
def test_larger_boards_learn(game: str, least: int, threads: int) -> None:
    learner = learner_of(Variant(game), threads=threads)
    positions, results = learner.train(60, 1.0, games=500)
    assert len(results) == 500
    assert results["moves"].sum() <= positions
    assert results["score"][-200:].mean() > least  # random play gets 1,100 and 180
    assert learner.take_metrics()["td_error"] > 0
    assert learner.take_metrics()["td_error"] is None


def test_restarted_games_train_but_are_not_scored():
    learner = learner_of(Variant("2048-3x3"), replace(PAIRS, restart_share=0.9))
    positions, results = learner.train(60, 0.1, games=500)
    assert len(results) == 500
    assert positions > 2 * results["moves"].sum()


def test_training_plays_by_the_rules() -> None:
    rules = Rules(four_probability=1, start_tiles=[4, 4], win_tile=8, idle_moves=True)
    _, results = learner_of(Variant("2048", rules)).train(60, 0.1, games=200)
    assert set(results["milestones"]) == {0b111}
    assert set(results["score"] % 8) == {0}
    assert results["moves"].min() == 1


def test_training_is_safe_with_the_largest_tiles() -> None:
    game = Variant("2048", Rules(start_tiles=[65536, 65536, 32768]))
    _, results = learner_of(game, replace(PAIRS, stages=[131072])).train(60, 0.1, games=50)
    assert results["score"].max() > 131072


def test_weights_that_diverge_end_the_run() -> None:
    learner = learner_of(Variant("2048"))
    learner.write_packed("weights", 0, packed(np.full_like(learner.read_weights(0), np.inf)))
    with pytest.raises(RunError, match="diverged"):
        learner.train(60, 0.1, games=1)


def test_symmetric_boards_have_the_same_values() -> None:
    model = random_table()
    down, up, right, left = q_of(model, "2 4 8 0/0 16 16 0/0 0 2 0/0 0 0 64")
    transposed = q_of(model, "2 0 0 0/4 16 0 0/8 16 2 0/0 0 0 64")
    mirrored = q_of(model, "0 8 4 2/0 16 16 0/0 2 0 0/64 0 0 0")
    assert transposed == pytest.approx([right, left, down, up])
    assert mirrored == pytest.approx([down, up, left, right])


def test_a_large_board_is_played_as_its_downgraded_one() -> None:
    rest = "/0 2 0 0/0 0 2 0/0 4 0 0"
    large, small = f"131072 32768 4096 8{rest}", f"16384 8192 4096 8{rest}"
    game = engine_game("2048")

    def searched(table: TableModel, board: str) -> object:
        states = batch_of([game.parse(board)])
        return Expectimax(depth=2).analyse(game, LoadedModel(game, table), states)[0].values

    def greedy(table: TableModel, board: str) -> object:
        runner = game.runner(_engine.SearchOptions(), seed=0, slots=1, chunk=1)
        state = np.frombuffer(game.parse(board), np.uint8)[None]
        runner.continue_games(state, np.zeros(1), np.zeros(1, np.uint32), np.zeros(1, bool))
        runner.run(table.load(game), 2)
        return runner.take_trajectories()["q"][0, 0].tolist()

    for values in (searched, greedy):
        assert values(random_table(32768), large) == values(random_table(), small)
        assert values(random_table(), large) != values(random_table(), small)
    assert q_of(random_table(), large) == q_of(random_table(), f"32768 65536 4096 8{rest}")


def test_a_relative_table_values_a_board_as_its_doubled_one():
    rest = "/0 2 0 0/0 0 2 0/0 4 0 0"
    small, large, top = (f"{k * 4096} {k * 1024} {k * 128} 64{rest}" for k in (1, 2, 8))
    relative = random_table(relative_from=128)
    assert q_of(relative, small) == q_of(relative, large) == q_of(random_table(), top)
    assert q_of(random_table(), small) != q_of(random_table(), large)


def test_a_relative_table_plays_with_the_weights_that_it_trained():
    """Below 2048 the relative view only gives the tiles other names."""
    scores, weights = [], []
    for config in (PAIRS, replace(PAIRS, relative_from=8)):
        learner = learner_of(Variant("2048-3x3"), config)
        learner.train(60, 1.0, games=300)
        model = model_of(learner, "2048-3x3", config)
        weights.append(model.weights)
        scores.append(play("2048-3x3", Agent(Greedy(), model), 0, range(50)).results["score"])
    np.testing.assert_array_equal(*scores)
    assert not np.array_equal(*weights)


@pytest.mark.parametrize("relative_from", [None, 128])
def test_the_file_describes_the_table(tmp_path: Path, relative_from: int | None) -> None:
    model = replace(
        random_table(4096, relative_from), rules=Rules(win_tile=8192), training={"games": 3}
    )
    save_model(path := tmp_path / "model.safetensors", model)
    loaded = load_model(path)
    assert replace(loaded, weights=None) == replace(model, weights=None)
    board = "4096 2 2 0/0 0 0 0/0 8 0 0/0 0 0 0"
    assert q_of(pickle.loads(pickle.dumps(loaded)), board) == q_of(model, board)

    variant, agent = prepare_agent("2048", "greedy", [], path)
    assert (variant.rules.win_tile, agent.model.downgrade_from) == (8192, 4096)
    _, agent = prepare_agent("2048", "mcts", ["ntuple.downgrade_from=null"], path)
    assert agent.model.downgrade_from is None
    with pytest.raises(UsageError, match="has no policy"):
        prepare_agent("2048", "policy", [], path)
    with pytest.raises(UsageError, match="is for an n-tuple table"):
        prepare_agent("2048", "greedy", ["ntuple.downgrade_from=16384"], "score")


@pytest.mark.parametrize(
    "change",
    [
        {"weights": np.zeros(7, np.float32)},
        {"weights": np.zeros(1 << 19, np.float64)},
        {"layout": Layout([[0, 16]], [], 0)},
        {"layout": Layout([["a"]], [], 0)},
        {"layout": Layout([[0, 1, 2], [5, 6]], [4096], 0, 100)},
        {"game": "take-it-easy"},
        {"downgrade_from": -1},
    ],
)
def test_a_file_that_does_not_add_up_is_refused(change: dict[str, Any], tmp_path: Path) -> None:
    save_model(tmp_path / "file", replace(random_table(), **change))
    with pytest.raises(UsageError, match="cannot use"):
        load_model(tmp_path / "file")


def test_an_evaluation_needs_room_for_one_copy(monkeypatch: pytest.MonkeyPatch) -> None:
    model = random_table()
    assert model.shared_bytes() == model.weights.nbytes
    monkeypatch.setattr("chancezero.ntuple.model.free_memory", lambda: 1_000_000)
    with pytest.raises(UsageError, match="takes 2 MB of memory, and 1 MB is free"):
        model.shared_bytes()


def test_the_engine_borrows_the_weights_and_keeps_them_alive() -> None:
    game, shape = engine_game("2048"), _engine.TableShape(4, [[0]], [], 0)
    weights = np.zeros(shape.weights, np.float32)
    model = shape.model(game, weights)
    weights[:] = 1
    del weights
    gc.collect()
    state = np.frombuffer(game.parse("2 0 0 0/0 0 0 0/0 0 0 0/0 0 0 0"), np.uint8)
    assert model(state[None])[0].tolist() == [[8, 0, 8, 0]]


def test_no_array_crashes_the_engine() -> None:
    game, shape = engine_game("2048"), _engine.TableShape(4, [[0]], [], 0)
    good = np.zeros(shape.weights, np.float32)
    options = {"td_lambda": 0, "threads": 1, "seed": 0}
    trainer = shape.trainer(game, good, **options)
    bytes_ = np.zeros(good.nbytes + 1, np.uint8)
    for bad in (
        good[:0],
        good[1:],
        good[::-1],
        good[None],
        good.view(np.int32),
        np.broadcast_to(np.float32(0), good.shape),
        bytes_[1:].view(np.float32),
        [0.0],
    ):
        with pytest.raises((ValueError, TypeError)):
            shape.model(game, bad)
        with pytest.raises((ValueError, TypeError)):
            shape.trainer(game, bad, **options)
        with pytest.raises((ValueError, TypeError)):
            trainer.train(1, 1, 0.1, bad)
    with pytest.raises(ValueError, match="read-only"):
        shape.trainer(game, np.frombuffer(good.tobytes(), np.float32), **options)
    with pytest.raises(ValueError, match="another size"):
        shape.model(engine_game("2048-3x3"), good)
    with pytest.raises(TypeError):
        shape.model(engine_game("take-it-easy"), good)
