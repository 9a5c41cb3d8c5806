"""A user's net, as docs/extending.md describes it."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support.loop import learn
from support.roles import some_rows, some_states
from torch import nn

from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import load_model, save_model
from chancezero.nets.config import NetConfig, weight_bytes
from chancezero.nets.modules import make_net
from chancezero.planning.assembly import make_learner

TRANSFORMER = ["net.name=transformer:Transformer", "net.input=cells", "net.widths=16,16"]
TRANSFORMER += ["net.args.heads=4", "learner.batch=16", "learner.steps_per_publish=2"]


class Spy(nn.Linear):
    def __init__(self, inputs, outputs, widths):
        super().__init__(inputs, outputs)

    def forward(self, inputs):
        return super().forward(inputs.float())


class Headless(Spy):
    def forward(self, inputs):
        return {"value": super().forward(inputs)}


@pytest.fixture(autouse=True)
def _examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.setitem(sys.modules, "spies", sys.modules[__name__])


def seen(name, text, **options):
    """What a net reads of the first legal move."""
    game = engine_game(name)
    net = make_net(game, NetConfig("spies:Spy", [16], **options))
    net(net.tensor(net.encode(np.frombuffer(game.parse(text), np.uint8)[None])[0]))
    return net.inputs[0]


def test_the_cells_and_the_features_are_laid_out_as_the_docs_say():
    board = "0 0 0 0/0 0 0 0/2 0 0 0/0 0 8 64"  # down
    cells = seen("2048", board, input="cells")
    assert (cells.dtype, cells.tolist()) == (torch.int64, [0] * 12 + [1, 0, 3, 6])
    planes = seen("2048", board)[: 16 * 18].view(4, 4, 18)
    assert planes.sum(2).eq(1).all()
    assert planes.argmax(2).tolist() == [[6, 3, 0, 1], *[[0] * 4] * 3]


def test_a_transformer_trains_on_cells_and_its_model_keeps_the_arguments(tmp_path):
    config = load_config("2048-alphazero", [*TRANSFORMER, "self_play.games=16"])
    save_model(tmp_path / "model", learn(config, turns=2))
    model, game = load_model(tmp_path / "model"), engine_game("2048")
    assert (model.net.input, model.net.args) == ("cells", {"heads": 4})
    assert make_net(game, model.net).body.layers[0].self_attn.num_heads == 4
    assert weight_bytes(game, model.net) == sum(each.nbytes for each in model.weights.values())
    q, _ = LoadedModel(game, model).engine(states := some_states("2048", 8))
    assert len(np.unique(q[game.legal_moves(states)])) > 8


def test_a_loss_trains_an_extra_head():
    config = load_config(
        "2048-alphazero", [*TRANSFORMER, "algorithm.name=transformer:CountingCells"]
    )
    learner, rows, losses = make_learner(config, False, 1), some_rows("2048", 32), []
    rows["q"] = np.where(np.isnan(rows["q"]), np.nan, 0.5).astype(np.float32)
    for _ in range(60):
        learner.train(rows, 0)
        losses.append(learner.take_metrics()["empty_cells_loss"])
    torch.set_flush_denormal(False)
    assert losses[-1] < losses[0] / 3


@pytest.mark.parametrize(
    ("net", "cause"),
    [
        (NetConfig("spies:Spy", args={"depth": 2}), r"cannot call Spy\(.*depth=\.\.\.\)"),
        (NetConfig("spies:Headless"), 'as "outputs" in a dictionary'),
        (NetConfig("spies:seen"), "not a subclass of torch.nn.Module"),
        (NetConfig("transformer:Transformer", [16]), "which is net.input=features"),
    ],
)
def test_a_net_that_does_not_fit_is_refused_with_the_cause(net, cause):
    with pytest.raises(UsageError, match=cause):
        make_net(engine_game("dice"), net)


@pytest.mark.parametrize("key", ["net.input=cells", "net.args.heads=2"])
def test_a_built_in_net_refuses_what_it_would_ignore(key):
    with pytest.raises(UsageError, match="for a net of your own"):
        load_config("2048-alphazero", [key])
