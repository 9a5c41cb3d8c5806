"""Targets and losses, against values worked by hand."""

from math import log, nan

import numpy as np
import pytest
import torch
from support.roles import ALPHAZERO, SMALL_NET, random_weights, some_rows
from torch import Tensor, nn

from chancezero import _engine
from chancezero.arrays import Rows, Trajectories
from chancezero.configs.schema import AlgorithmConfig
from chancezero.games import engine_game
from chancezero.learner.alphazero import AlphaZero
from chancezero.learner.losses import PADDED, VALUE_FLOOR
from chancezero.nets.mlp.module import Mlp
from chancezero.nets.modules import load_weights, make_net

GAME = engine_game("2048")
# Down scores 0, up is not legal, and right and left score 4.
STATE = np.frombuffer(GAME.parse("2 2 0 0/0 0 0 0/0 0 0 0/0 0 0 0"), np.uint8)


def trajectory() -> Trajectories:
    """Three moves, and a fourth to bootstrap from. Move `i` is action `i`."""
    runner = GAME.runner(_engine.SearchOptions(), seed=0, slots=1, chunk=3)
    runner.run(GAME.score_model(), 4)
    positions = runner.take_trajectories()
    positions["action"] = [0, 1, 2, 3]
    positions["q"] = [[100, 91, 92, 93], [70, 80, 72, 73], [50, 51, 60, 53], [30, 31, 32, 40]]
    positions["reward"] = [4, 8, 16, 32]
    positions["visits"] = 0
    positions["full"] = positions["last"] = False
    return positions


def played_targets(positions: Trajectories, td_lambda: float) -> list[float]:
    q = AlphaZero(AlgorithmConfig(td_lambda=td_lambda)).rows(positions)["q"]
    return list(q[np.arange(len(q)), positions["action"][:, :-1].ravel()])


@pytest.mark.parametrize(
    ("td_lambda", "expected"),
    [
        (0, [4 + 80, 8 + 60, 16 + 40]),
        (1, [4 + 8 + 16 + 40, 8 + 16 + 40, 16 + 40]),
        (0.5, [4 + (80 + 66) / 2, 8 + (60 + 56) / 2, 16 + 40]),
    ],
)
def test_the_move_played_gets_its_lambda_return(td_lambda: float, expected: list[float]) -> None:
    assert played_targets(trajectory(), td_lambda) == expected


def test_no_value_crosses_the_end_of_a_game_or_of_a_trajectory() -> None:
    ends_inside, ends_last = trajectory(), trajectory()
    ends_inside["last"][0, 1] = True
    ends_last["last"][0, 2] = True
    assert played_targets(np.concatenate([ends_inside, ends_last]), 0.5) == [
        *(4 + (80 + 8) / 2, 8, 16 + 40),
        *(4 + (80 + 46) / 2, 8 + (60 + 16) / 2, 16),
    ]


def test_visited_moves_get_values_and_only_full_searches_give_a_policy() -> None:
    positions = trajectory()
    positions["visits"][0, :2] = [[6, 0, 2, 0], [0, 1, 0, 1]]
    positions["full"][0, 0] = True
    rows = ALPHAZERO.rows(positions)
    expected = [[77, nan, 92, nan], [nan, 66, nan, 73], [nan, nan, 56, nan]]
    np.testing.assert_array_equal(rows["q"], expected)
    assert rows["policy"].tolist() == [[0.75, 0, 0.25, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_array_equal(rows["state"], positions["state"][0, :3])


class FixedNet(Mlp):
    """Gives every afterstate one value, and the n-th the logit log(n)."""

    def __init__(self, value: float) -> None:
        super().__init__(SMALL_NET.architecture(GAME))
        self.value = nn.Parameter(torch.tensor(value))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.value.expand(len(features)), torch.arange(1.0, len(features) + 1).log()


def rows_of(q: list[list[float]], policy: list[list[float]]) -> Rows:
    states = np.tile(STATE, (len(q), 1))
    return {"state": states, "q": np.array(q, np.float32), "policy": np.array(policy, np.float32)}


def loss_of(net, rows, padding=0):
    examples = ALPHAZERO.examples(net, rows)
    for name, column in examples.items():
        if name.startswith(PADDED):
            examples[name] = np.concatenate([column, np.zeros_like(column[:padding])])
    return ALPHAZERO.loss(net, {name: net.tensor(column) for name, column in examples.items()})


def test_padding_changes_neither_the_report_nor_a_gradient():
    net, rows = make_net(GAME, SMALL_NET), some_rows(GAME.name, 32)
    load_weights(net, random_weights(GAME.name))
    results = []
    for padding in (0, 5):
        loss, report = loss_of(net, rows, padding)
        results.append((report, torch.autograd.grad(loss, list(net.parameters()))))
    torch.testing.assert_close(*results)


def test_the_loss_by_hand() -> None:
    rows = rows_of(
        q=[[700, nan, 1104, nan], [nan, nan, nan, 1204]],
        policy=[[0.25, 0, 0.75, 0], [0, 0, 0, 0]],
    )
    loss, report = loss_of(FixedNet(1000.0), rows)

    # The net values afterstates, so the targets are 700, 1100 and 1200.
    mean_square = (300**2 + 100**2 + 200**2) / 3
    value_loss = mean_square / GAME.value_scale / (1000 + VALUE_FLOOR * GAME.value_scale)
    # The three legal moves of the searched row have priors 1/6, 2/6 and 3/6.
    policy_loss = -0.25 * log(1 / 6) - 0.75 * log(2 / 6)
    assert report["value_loss"].item() == pytest.approx(value_loss, rel=1e-5)
    assert report["policy_loss"].item() == pytest.approx(policy_loss, rel=1e-5)
    assert loss.item() == pytest.approx(value_loss + policy_loss, rel=1e-5)


def test_the_value_loss_is_least_at_the_mean_in_points() -> None:
    rows = rows_of(q=[[0, nan, nan, nan]] * 3 + [[4000, nan, nan, nan]], policy=[[0, 0, 0, 0]] * 4)

    def slope(value: float) -> float:
        net = FixedNet(value)
        loss, report = loss_of(net, rows)
        assert report["policy_loss"] == 0
        return torch.autograd.grad(loss, net.value)[0].item()

    assert slope(999.0) < 0 < slope(1001.0)


@pytest.mark.parametrize(
    ("name", "trained"), [("policy_loss", {"policy_head"}), ("value_loss", {"value_head", "trunk"})]
)
def test_only_the_value_loss_reaches_the_trunk(name: str, trained: set[str]) -> None:
    net = make_net(GAME, SMALL_NET)
    load_weights(net, random_weights(GAME.name))
    _, report = loss_of(net, some_rows(GAME.name, 32))
    torch.autograd.backward(report[name])
    gradients = {key: weight.grad for key, weight in net.named_parameters()}
    reached = [key for key, grad in gradients.items() if grad is not None and grad.any()]
    assert {key.partition(".")[0] for key in reached} == trained
