"""The device encoders give exactly what the engine does."""

from functools import cache

import numpy as np
import pytest
import torch
from support.roles import needs_gpu

from chancezero import _engine
from chancezero.games import engine_game, game_descriptions
from chancezero.games.folders import has_folder
from chancezero.loaded import LoadedModel
from chancezero.models import open_model
from chancezero.nets.config import NetConfig
from chancezero.nets.encoder import all_digits
from chancezero.nets.modules import make_net
from chancezero.rules import Rules, Variant

BOARDS = ["2048", "2048-3x3", "2048-2x2"]
NETS = [(name, kind) for name in BOARDS for kind in ("mlp", "relative")]
NETS += [("take-it-easy", "lines"), ("take-it-easy", "dense")]
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
PLAYED = 100_000


def states_of_games(game, model, slots, count):
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=slots, chunk=count // slots)
    while not len(trajectories := runner.take_trajectories()):
        runner.run(model, 100)
    return trajectories["state"].reshape(trajectories.size, -1)


@cache
def played_states(name):
    """2048 is played by the shipped net, so that large tiles occur."""
    game = engine_game(name)
    if name == "2048":
        model = LoadedModel(game, open_model("pretrained", name)).engine
    else:
        model = game.heuristic_model()
    return states_of_games(game, model, 4, PLAYED)


def assert_like_engine(game, kind, states, device="cpu", reward_error=0):
    net, rng = make_net(game, NetConfig(kind, [16])).to(device), np.random.default_rng(0)
    for part in np.array_split(states, 1 + len(states) // 500):
        legal = game.legal_moves(part)
        # Every move of 2048, and about four a state of Take It Easy.
        wanted = rng.random(legal.shape) * legal.sum(1, keepdims=True) < 4
        inputs, rewards, places = net.encode(part, wanted)
        rows, actions = np.divmod(places, len(game.action_names))
        with net.half_precision():
            found_inputs, found_rewards = net.encoder(net.tensor(part[rows]), net.tensor(actions))
        assert np.array_equal(found_inputs.cpu(), inputs)
        assert (found_inputs.dtype, found_rewards.dtype) == (torch.int16, torch.float32)
        np.testing.assert_allclose(found_rewards.cpu(), rewards, rtol=reward_error)
        assert np.array_equal(net.encoder.legal(net.tensor(part)).cpu(), legal)
        assert (net.encoder.most_moves(part) >= legal.sum(1).clip(min=1)).all()
        if game.side:
            assert np.array_equal(net.encoder.cells(net.tensor(part)).cpu(), game.cells(part))


def packed(boards):
    side = boards.shape[-1]
    return np.pad(boards, [(0, 0), (0, 4 - side), (0, 4 - side)]).reshape(-1, 16).astype(np.uint8)


def random_boards(side, largest, count=2000):
    """Each has a few neighbouring sizes of tile, so that merges and ties are common."""
    rng = np.random.default_rng(side)
    shape = (count, side, side)
    tiles = rng.integers(1, largest + 1, (count, 1, 1)) + rng.integers(3, size=shape)
    return tiles.clip(max=largest) * (rng.random(shape) < 1.2 * rng.random((count, 1, 1)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "kind"), NETS)
def test_on_the_states_of_real_games(name, kind, device):
    states = played_states(name)
    assert len(states) >= PLAYED
    assert name != "2048" or states.max() >= 13  # 8192; the boards below have the rest
    assert_like_engine(engine_game(name), kind, np.unique(states, axis=0), device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["mlp", "relations", "relative"])
@pytest.mark.parametrize("name", BOARDS)
def test_on_boards_whose_centre_of_mass_leaves_a_choice(name, kind, device):
    # With idle moves, a board that cannot slide is its own afterstate.
    game = engine_game(Variant(name, Rules(idle_moves=True)))
    boards = random_boards(game.side, 18, 500)
    images = [boards[:, ::-1], boards[:, ::-1, ::-1], boards.swapaxes(1, 2)]
    symmetric = [np.maximum(boards, image) for image in images]
    # Small tiles balance without being symmetric.
    states = packed(np.concatenate([*symmetric, random_boards(game.side, 2, 5000)]))
    assert_like_engine(game, kind, states, device)


@pytest.mark.parametrize("kind", ["mlp", "relations", "relative"])
@pytest.mark.parametrize("name", BOARDS)
def test_on_the_largest_tiles(name, kind):
    game = engine_game(name)
    assert_like_engine(game, kind, packed(random_boards(game.side, 24)))
    # Float32 rounds a reward above 2^26 by the order of its sum.
    mixed = np.random.default_rng(0).choice([0, 1, 17, 18, 24, 24], (2000, game.side, game.side))
    assert_like_engine(game, kind, packed(mixed), reward_error=2e-7)


@pytest.mark.parametrize(
    "rules", [Rules(win_tile=8), Rules(idle_moves=True), Rules(win_tile=32, idle_moves=True)]
)
@pytest.mark.parametrize("name", BOARDS)
def test_under_each_rule_option(name, rules):
    game = engine_game(Variant(name, rules))
    states = np.vstack(
        [packed(random_boards(game.side, 7)), packed(all_digits(7, 4).reshape(-1, 2, 2))]
    )
    assert (game.legal_moves(states) != engine_game(name).legal_moves(states)).any()
    assert_like_engine(game, "relations", states)


def test_on_take_it_easy_played_badly_and_to_the_end():
    game = engine_game("take-it-easy")
    runner = game.runner(_engine.SearchOptions(choice=_engine.Choice.RANDOM), seed=0, slots=200)
    states = []
    for _ in range(game.length):
        states.append(runner.ask())
        runner.tell(*game.score_model()(states[-1]))
    last = game.legal_moves(states[-1]).argmax(1).astype(np.uint8)
    states.append(game.successors(states[-1], last)[0])
    assert not game.legal_moves(states[-1]).any()
    assert_like_engine(game, "lines", np.concatenate(states))


@pytest.mark.parametrize(("name", "kind"), NETS)
def test_padding_gives_inputs_in_range_and_a_finite_gradient(name, kind):
    game = engine_game(name)
    net = make_net(game, NetConfig(kind, [16, 16], quantiles=4))
    net.encode_on_cpu = True
    actions = torch.arange(len(game.action_names), dtype=torch.uint8)
    start = np.frombuffer(game.start(0), np.uint8)[None]
    assert net.pack_moves(start, np.zeros(1, np.uint8)).keys() == {"states", "actions"}
    states = torch.zeros(len(actions), start.size, dtype=torch.uint8)
    inputs, rewards = net.unpack_moves({"states": states, "actions": actions})
    values, quantiles, _ = net.distribution(inputs)  # which refuses a feature that is out of range
    (values + rewards + quantiles.sum(1)).sum().backward()
    assert rewards.isfinite().all()
    assert all(each.grad.isfinite().all() for each in net.parameters() if each.grad is not None)


@pytest.mark.parametrize("name", game_descriptions())
def test_an_encoder_adds_nothing_to_the_stored_weights(name):
    game, config = engine_game(name), NetConfig("mlp", [16])
    net = make_net(game, config)
    assert has_folder(game.name) == (net.encoder is not None) == (name != "dice")
    assert net.state_dict().keys() == dict(net.named_parameters()).keys()
    assert not net.uses_encoder
