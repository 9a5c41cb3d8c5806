"""The `relations` net: its features, and that the engine runs it as PyTorch does."""

from itertools import pairwise, product

import numpy as np
import pytest
from support.roles import needs_gpu, noisy_net, some_states

from chancezero.games import engine_game, game_descriptions
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel, load_model, save_model
from chancezero.nets.config import NetConfig
from chancezero.nets.evaluators import make_evaluator
from chancezero.nets.modules import weights_of

NET = NetConfig("relations", [32, 16])
BOARDS = ["2048", "2048-3x3", "2048-2x2"]


def cell_kind(board, cell):
    def whereabouts(tile):
        steps = np.abs(np.argwhere(board == tile) - cell).sum(1)
        return 1 if 1 in steps else 2 if steps.any() else 0

    if (tile := board[cell]) < 2:
        return tile
    partners = 9 * whereabouts(tile) + 3 * whereabouts(tile + 1) + whereabouts(tile - 1)
    return 2 + 27 * min(tile // 2 - 1, 3) + partners


def pair_kind(first, second):
    if max(first, second) < 4:
        return 4 * first + second
    return 16 if not first else 17 if not second else 22 + np.clip(first - second, -4, 4)


def line_shape(line):
    """Its number, and how many there are."""
    shapes = [s for s in product(range(4), repeat=len(line)) if next(filter(None, s), 1) == 1]
    trends = iter([1, *(2 + np.sign(np.diff(line[line > 0])))])
    return shapes.index(tuple(next(trends) if tile else 0 for tile in line)), len(shapes)


def plain_features(board):
    """Of a board of exponents as it lies, and the count of all features."""
    parts = [(cell_kind(board, cell), 110) for cell in np.ndindex(board.shape)]
    for row, column in zip(board, board.T, strict=True):
        for line in (row, column):
            parts += [(pair_kind(*pair), 27) for pair in pairwise(line)] + [line_shape(line)]
    for small in range(4, 16, 2):
        low, high = ((board == tile).sum() for tile in (small, small + 1))
        parts.append((8 * (high > 0) + 4 * (low > 0) + 2 * (high > 1) + (low > 1), 16))
    parts.append(((board == 0).sum(), board.size + 1))
    values, sizes = np.array(parts).T
    return (values + np.cumsum(sizes) - sizes).tolist(), sizes.sum()


def images(board):
    return [np.rot90(each, turns) for each in (board, board.T) for turns in range(4)]


def random_boards(side, count):
    """Neighbouring tiles of any size, so that partners are common."""
    rng = np.random.default_rng(side)
    for _ in range(count):
        tiles = np.minimum(rng.integers(1, 15) + rng.integers(4, size=(side, side)), 16)
        board = tiles * (rng.random(tiles.shape) < 0.8)
        if board.any():
            yield board


def state_of(game, board):
    return game.parse("/".join(" ".join(map(str, row)) for row in (board > 0) << board))


def features_of_moves(game, board):
    features, _, places = game.encode_relations(np.frombuffer(state_of(game, board), "u1")[None])
    return dict(zip(places.tolist(), features.tolist(), strict=True))


@pytest.mark.parametrize("name", BOARDS)
def test_the_features_are_the_plain_ones_of_an_image_of_the_afterstate(name):
    game, checked = engine_game(name), 0
    for board in random_boards(game.side, 30):
        for action, features in features_of_moves(game, board).items():
            text = game.format_afterstate(game.apply(state_of(game, board), action)[0])
            tiles = np.array([row.split() for row in text.split("/")], int)
            after = np.log2(tiles.clip(min=1)).astype(int)
            assert (features, game.feature_sets["relations"][0]) in map(
                plain_features, images(after)
            ), text
            checked += 1
    assert checked > 50


@pytest.mark.parametrize("name", BOARDS)
def test_symmetric_boards_have_the_same_features(name):
    game = engine_game(name)
    for board in random_boards(game.side, 100):
        first, *others = (sorted(features_of_moves(game, each).values()) for each in images(board))
        assert others == [first] * 7


@pytest.mark.parametrize("name", game_descriptions())
@pytest.mark.parametrize(
    ("backend", "error"),
    [("float32", 1e-5), ("bfloat16", 0.02), pytest.param("cuda", 0.003, marks=needs_gpu)],
)
def test_a_saved_net_runs_in_the_engine_as_in_pytorch(tmp_path, name, backend, error):
    game, weights, states = (
        engine_game(name),
        weights_of(noisy_net(name, NET)),
        some_states(name, 50),
    )
    assert len(weights["trunk.0"]) == (
        game.feature_sets["relations"][0] if name in BOARDS else game.features
    )
    save_model(tmp_path / "model", NetModel(name, NET, weights))
    native = LoadedModel(game, load_model(tmp_path / "model")).engine(states)
    evaluator = make_evaluator(game, NET, backend)
    evaluator.load(weights)
    for actual, wanted in zip(evaluator(states), native, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=error * np.abs(wanted).max())
