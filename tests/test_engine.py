"""The engine as Python sees it. tests/engine/ tests the rules, the search and the kernels."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.engine_fuzz import random_weights

from chancezero import _engine

FUZZER = Path(__file__).parent / "support/engine_fuzz.py"
OPTIONS = _engine.SearchOptions(simulations=6, full_share=0.5, noise_share=0.25)


@pytest.fixture(params=sorted(_engine.games))
def game(request):
    return _engine.games[request.param]()


@pytest.fixture
def net(game):
    return game.mlp_model(random_weights(game, np.random.default_rng(0)))


def some_states(game):
    runner = game.runner(OPTIONS, seed=0, slots=40)
    runner.run(game.score_model(), 30)
    return runner.ask()


def assert_same_records(actual, expected):
    assert len(expected) > 0
    for name in expected.dtype.names:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name, strict=True)


def test_ask_and_tell_play_the_same_games_as_run(game, net):
    native, stepped = (game.runner(OPTIONS, seed=3, slots=4, games=6, chunk=5) for _ in range(2))
    native.run(net, 2**64 - 1)
    leaves = 0
    while len(states := stepped.ask()):
        assert stepped.playing == len(states)
        stepped.tell(*net(states))
        leaves += len(states)

    results = stepped.take_played()[0]
    assert sorted(results["index"]) == list(range(6))
    assert_same_records(results, native.take_played()[0])
    assert_same_records(stepped.take_trajectories(), native.take_trajectories())
    assert stepped.counters.positions == results["moves"].sum()
    assert stepped.counters.simulations >= stepped.counters.leaves == leaves
    assert stepped.take_played()[0].shape == (0,)
    assert stepped.take_trajectories().shape == (0, 6)


def test_trajectories_replay_through_the_rules(game):
    runner = game.runner(OPTIONS, seed=4, slots=1, chunk=16)
    while runner.counters.positions < 1000:
        runner.run(game.score_model(), 100)
    trajectories = runner.take_trajectories()
    assert_same_records(trajectories[1:, 0], trajectories[:-1, -1])

    played, following = trajectories[:, :-1].ravel(), trajectories[:, 1:].ravel()
    scores = [0.0]
    for position, next_state in zip(played, following["state"], strict=True):
        state = position["state"].tobytes()
        legal = np.array([game.legal(state) >> bit & 1 for bit in range(len(game.action_names))])
        assert np.array_equal(np.isfinite(position["q"]), legal)
        assert position["visits"] @ legal == (5 if position["full"] else 0)

        after, reward = game.apply(state, int(position["action"]))
        assert position["reward"] == reward
        scores[-1] += reward
        outcomes = [outcome for outcome, _ in game.outcomes(after)]
        if position["last"]:
            assert any(game.legal(outcome) == 0 for outcome in outcomes)
            scores.append(0.0)
        else:
            assert next_state.tobytes() in outcomes

    finished = scores[:-1]
    assert finished
    assert runner.take_played()[0]["score"][: len(finished)].tolist() == finished


def test_a_new_runner_continues_unfinished_games(game):
    old, new = (game.runner(OPTIONS, seed=seed, slots=5, games=5) for seed in (0, 1))
    old.run(game.score_model(), 4)
    games = old.unfinished_games()
    games["score"] += 1e6
    new.continue_games(games["state"], games["score"], games["moves"], games["restarted"])
    assert_same_records(new.unfinished_games(), games)
    np.testing.assert_array_equal(new.ask(), games["state"])

    new.run(game.score_model(), 2**64 - 1)
    results = np.sort(new.take_played()[0], order="index")
    assert np.all(results["score"] >= games["score"])
    assert results["moves"].sum() == games["moves"].sum() + new.counters.positions


def test_a_restarted_game_that_is_continued_is_not_scored(game):
    runner = game.runner(OPTIONS, seed=0, slots=3, games=3, stagger=1000)
    games = runner.unfinished_games()
    runner.continue_games(games["state"], games["score"], games["moves"], games["index"] == 1)
    assert len(runner.ask()) == 3
    assert list(runner.unfinished_games()["restarted"]) == [False, True, False]
    runner.run(game.score_model(), 10**9)
    assert sorted(runner.take_played()[0]["index"]) == [0, 2]


def test_playing_counts_games_whatever_the_leaves(game):
    options = _engine.SearchOptions(simulations=16, leaves=4)
    runner, model, sizes = game.runner(options, seed=0, slots=3, stagger=3), game.score_model(), []
    for _ in range(10):
        sizes.append(len(runner.ask()))
        runner.tell(*model(runner.ask()))
        assert runner.playing == 3
    assert sizes[0] == 1
    assert 3 < max(sizes) <= 12
    assert runner.counters.leaves == sum(sizes)


def test_encode_moves_lists_the_legal_moves_that_are_wanted(game):
    states = some_states(game)
    q, prior = game.score_model()(states)
    features, rewards, places = game.encode_moves(states)
    assert features.shape == (len(places), game.active_features)
    np.testing.assert_array_equal(places, np.flatnonzero(prior))
    np.testing.assert_array_equal(rewards, q.ravel()[places])

    wanted = np.random.default_rng(0).random(q.shape) < 0.5
    kept = wanted.ravel()[places]
    some = game.encode_moves(states, wanted)
    for part, whole in zip(some, (features, rewards, places), strict=True):
        np.testing.assert_array_equal(part, whole[kept])


def test_an_array_means_the_same_in_any_layout(game, net):
    states = some_states(game)
    read_only = np.frombuffer(states.tobytes(), np.uint8).reshape(states.shape)
    for layout in [np.asfortranarray(states), states.repeat(2, axis=0)[::2], read_only]:
        np.testing.assert_array_equal(net(layout), net(states))


def test_a_model_keeps_its_own_weights(game):
    weights = random_weights(game, np.random.default_rng(0))
    model, states = game.mlp_model(weights), some_states(game)
    before = model(states)
    for weight in weights:
        weight[:] = 0
    np.testing.assert_array_equal(model(states), before)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["q", "prior"])
def test_a_refused_answer_leaves_the_runner_as_it_was(game, name, bad):
    runner = game.runner(OPTIONS, seed=0, slots=3)
    states = runner.ask()
    q, prior = game.score_model()(states)
    with pytest.raises(ValueError, match=r"q must have the shape \(3, "):
        runner.tell(q[:2], prior[:2])
    {"q": q, "prior": prior}[name][2, 0] = bad
    with pytest.raises(ValueError, match=f"{name} has a value that is not finite"):
        runner.tell(q, prior)
    assert runner.counters.leaves == 0
    np.testing.assert_array_equal(runner.ask(), states)


def test_another_games_model_and_states_are_refused():
    small, classic = _engine.games["2048-2x2"](), _engine.games["2048"]()
    with pytest.raises(TypeError):
        small.runner(OPTIONS, seed=0, slots=1).run(classic.score_model(), 1)
    with pytest.raises(ValueError, match="is not a position of 2048-2x2"):
        small.score_model()(some_states(classic))
    with pytest.raises(ValueError, match="do not fit this game"):
        small.mlp_model(random_weights(classic, np.random.default_rng(0)))


def test_threads_can_share_a_model(game, net):
    def play(_):
        runner = game.runner(OPTIONS, seed=5, slots=32, chunk=4)
        runner.run(net, 100)
        return runner.take_trajectories()

    with ThreadPoolExecutor(2) as threads:
        for trajectories in threads.map(play, range(4)):
            assert_same_records(trajectories, play(None))


# In a process of its own, so that a crash is a failure with a traceback and not the end of pytest.
@pytest.mark.parametrize("scenario", ["arguments", "threads"])
def test_nothing_crashes_the_interpreter(scenario):
    command = [sys.executable, "-P", "-X", "faulthandler", FUZZER, scenario]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
