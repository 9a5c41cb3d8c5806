"""What a GPU runs: that it can be captured, gives the engine's values, and is freed. Most of that
shows without a GPU."""

import gc
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from support.roles import algorithm_of, needs_gpu, noisy_net, some_states
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from chancezero import _engine
from chancezero.configs.schema import LearnerConfig
from chancezero.games import engine_game
from chancezero.learner.steps import GraphStepper, Stepper
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel
from chancezero.nets import cuda_graphs, passes
from chancezero.nets.base import Net
from chancezero.nets.config import NetConfig
from chancezero.nets.cuda_evaluator import CudaEvaluator
from chancezero.nets.evaluators import make_evaluator
from chancezero.nets.modules import make_net, weights_of
from chancezero.rules import Rules, Variant

RULED = Variant("2048-3x3", Rules(win_tile=64, idle_moves=True))
NETS = [
    (RULED, NetConfig("mlp", [32, 16], quantiles=4)),
    (Variant("2048"), NetConfig("relations", [32, 16], quantiles=4)),
    (Variant("2048"), NetConfig("conv", [16, 16])),
    (Variant("take-it-easy"), NetConfig("lines", [16, 16], quantiles=4)),
    (Variant("take-it-easy"), NetConfig("dense", [16], quantiles=4)),
    (Variant("dice"), NetConfig("mlp", [16], quantiles=4)),
]
each_net = pytest.mark.parametrize(
    ("variant", "config"), NETS, ids=[f"{game.name}-{net.name}" for game, net in NETS]
)


class Capturable(TorchDispatchMode):
    """Refuses a tensor from the host and a product of integers. The meta device, which has no data,
    itself refuses a value or a shape that the host would have to wait for."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        name = operation.overloadpacket.__name__
        assert all(each.is_meta or not each.dim() for each in tensors), f"{name} reads the host"
        if name in ("mm", "bmm", "addmm", "mv", "dot"):
            assert tensors[0].is_floating_point(), "CUDA multiplies no matrices of integers"
        return operation(*args, **kwargs or {})


@pytest.fixture
def pretend_cuda(monkeypatch):
    """Runs the CUDA evaluator on CPU tensors. A graph does its recorded work again."""
    record = cuda_graphs.Recorder.record

    def record_work(recorder, work):
        graph, result = record(recorder, work)
        graph.replay = work
        return graph, result

    monkeypatch.setattr(cuda_graphs.Recorder, "record", record_work)
    monkeypatch.setattr(cuda_graphs, "_IDLE_STREAMS", [])
    monkeypatch.setattr(Net, "encode_on_cpu", True)
    monkeypatch.setattr(Net, "cuda", lambda net: net)
    for name in ("cuda", "pin_memory"):
        monkeypatch.setattr(torch.Tensor, name, lambda tensor, **_: tensor.clone())
    for name in (
        "CUDAGraph",
        "Event",
        "Stream",
        "graph_pool_handle",
        "empty_cache",
        "current_blas_handle",
    ):
        monkeypatch.setattr(torch.cuda, name, Mock(side_effect=lambda **_: Mock()))
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)


@pytest.fixture(params=["pretended", pytest.param("real", marks=needs_gpu)])
def error(request):
    """Of the GPU, as a share of the largest value."""
    if request.param == "real":
        return 0.003
    request.getfixturevalue("pretend_cuda")
    return 1e-5


def mixed_states(game):
    """From every stage of a game, and from its end."""
    states = np.concatenate([some_states(game.name, 40, moves=moves) for moves in range(19)])
    ends = states[-3:]
    while (legal := game.legal_moves(ends)).any():
        playing = legal.any(1)
        ends = game.successors(ends[playing], legal[playing].argmax(1).astype(np.uint8), 1)[0]
    return np.random.default_rng(0).permutation(np.concatenate([states, ends]))


@each_net
@pytest.mark.parametrize("sizes", [[], [200]], ids=["any size", "one size"])
def test_passes_give_the_hosts_values_whatever_earlier_ones_left(variant, config, sizes, error):
    game = engine_game(variant)
    host = make_evaluator(game, config, "native" if config.native else "float32")
    if not config.native:
        host.net.encode_on_cpu = False
    evaluator, all_states = CudaEvaluator(game, config, sizes), mixed_states(game)

    def assert_close(found, expected, tolerance=error):
        largest = np.abs(expected).max(initial=0)
        np.testing.assert_allclose(found, expected, atol=tolerance * largest, strict=True)

    for seed, part in enumerate([slice(0), slice(None), slice(20, 45), slice(3), slice(9, 10)]):
        weights, states = weights_of(noisy_net(game.name, config, seed)), all_states[part]
        evaluator.load(weights)
        host.load(weights)
        (q, prior), (host_q, host_prior) = evaluator(states), host(states)
        assert_close(q, host_q, 12 * error if config.of_states else error)  # q is e^(12 value)
        assert_close(prior, host_prior, 100 * error)  # which can be a sharp softmax of q
        assert not np.any([q, prior], where=~game.legal_moves(states))
        if config.quantiles:
            rows, actions = np.nonzero(game.legal_moves(states[:50]))
            moves = states[rows], actions.astype(np.uint8)
            assert_close(evaluator.move_values(*moves), host.move_values(*moves))
            found, expected = (each.move_distributions(*moves) for each in (evaluator, host))
            assert_close(found[0], expected[0])
            assert_close(found[1], expected[1])


def test_take_it_easy_values_little_more_than_the_legal_moves(pretend_cuda):
    variant, config = NETS[3]
    game = engine_game(variant)
    evaluator, states, rows = CudaEvaluator(game, config), mixed_states(game), []
    evaluator.net.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    evaluator(states)
    assert set(rows) == {cuda_graphs.padded_count(int(game.legal_moves(states).sum()))}


def test_a_dropped_model_frees_its_graphs_and_hands_on_its_stream(pretend_cuda):
    variant, config = NETS[1]
    game, states = engine_game(variant), some_states(variant.name, 5)
    model = NetModel(game.name, config, weights_of(noisy_net(game.name, config)))
    kept = LoadedModel(game, model, gpu=True)
    kept.engine(states)
    for _ in range(3):
        loaded = LoadedModel(game, model, gpu=True)
        loaded.engine(states), loaded.quantiles(states)
        graphs = [each.graph for each in loaded._evaluator._graphs.values()]
        torch.cuda.empty_cache.reset_mock()
        del loaded
        assert [graph.reset.call_count for graph in graphs] == [1, 1]
        torch.cuda.empty_cache.assert_called_once()
    assert torch.cuda.Stream.call_count == 2


@needs_gpu
def test_a_worker_that_evaluates_many_models_does_not_grow():
    variant, config = NETS[1]
    game, states = engine_game(variant), some_states(variant.name, 2000)
    model = NetModel(game.name, config, weights_of(noisy_net(game.name, config)))
    kept = LoadedModel(game, model, gpu=True)
    first, reserved = kept.engine(states), []
    gc.collect()
    for _ in range(40):  # more than PyTorch has streams
        LoadedModel(game, model, gpu=True).engine(states)
        reserved.append(torch.cuda.memory_reserved())
    assert max(reserved) <= reserved[0]
    np.testing.assert_array_equal(kept.engine(states), first)


@pytest.fixture
def capturing(monkeypatch):
    """For tensors on the meta device, which has no autocast."""
    for name in ("__init__", "__enter__", "__exit__"):
        monkeypatch.setattr(torch.autocast, name, lambda *_, **__: None)
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    for name in ("tensor", "as_tensor"):  # whose copy to the device no dispatch mode sees
        monkeypatch.setattr(torch, name, Mock(side_effect=AssertionError("copies from the host")))
    return Capturable()


@each_net
def test_every_pass_can_be_captured_forwards_and_backwards(variant, config, capturing):
    game = engine_game(variant)
    net, states = make_net(game, config).to("meta"), some_states(game.name, 3, moves=1)
    if config.of_states:
        packed, work = net.pack_states(states), [passes.value_states]
    else:
        packed = net.pack_moves(states, game.legal_moves(states).argmax(1).astype(np.uint8))
        work = [passes.value_moves, passes.distribute_moves]
        work += [partial(passes.value_all_moves, capacity=64)] * net.uses_encoder
    assert ("states" in packed) == (game.name != "dice")
    columns = {name: net.tensor(column) for name, column in packed.items()}
    with capturing:
        results = [each(net, columns) for each in work]
        sum(each.sum() for each in results).backward()
    assert {(len(each), each.dtype) for each in results} == {(3, torch.float32)}
    assert all(each.grad is not None for each in net.parameters())


def learners_cases():
    for variant, config in NETS:
        name = "classic" if config.of_states else "quantile"
        yield pytest.param(variant, config, name, id=f"{variant.name}-{config.name}-{name}")
        if name == "quantile":
            plain = replace(config, quantiles=0)
            yield pytest.param(variant, plain, "alphazero", id=f"{variant.name}-{config.name}")


def rows_with_targets(game, config, algorithm):
    options = _engine.SearchOptions(simulations=8, full_share=0.5)
    runner = game.runner(options, seed=0, slots=4, chunk=8, whole_games=algorithm.whole_games)
    while not len(trajectories := runner.take_trajectories()):
        runner.run(game.score_model(), 50)
    evaluator = make_evaluator(game, config, "float32")
    evaluator.load(weights_of(noisy_net(game.name, config)))
    rows = algorithm.targets(
        game, evaluator, algorithm.rows(trajectories), np.random.default_rng(0)
    )
    return {name: column.copy() for name, column in rows.items()}


@pytest.mark.parametrize(("variant", "config", "name"), list(learners_cases()))
def test_a_learners_step_on_packed_states_is_the_hosts_and_can_be_captured(
    variant, config, name, request
):
    game, algorithm = engine_game(variant), algorithm_of(name)
    rows, net = rows_with_targets(game, config, algorithm), make_net(game, config)
    net.load_state_dict(noisy_net(game.name, config).state_dict())

    def report_and_gradients(stepper):
        batch = stepper(net, algorithm.loss, LearnerConfig()).upload(algorithm.examples(net, rows))
        loss, report = algorithm.loss(net, batch)
        return report, torch.autograd.grad(loss, list(net.parameters()), allow_unused=True)

    on_host = report_and_gradients(Stepper)
    request.getfixturevalue("pretend_cuda")
    torch.testing.assert_close(report_and_gradients(GraphStepper), on_host, rtol=1e-3, atol=1e-4)

    examples, net = algorithm.examples(net, rows), net.to("meta")
    assert any(key.endswith("states") for key in examples) == (game.name != "dice")
    batch = {key: net.tensor(column) for key, column in examples.items()}
    with request.getfixturevalue("capturing"):
        algorithm.loss(net, batch)[0].backward()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda rows: rows[rows > 0],
        lambda rows: rows[: int(rows.max())],
        lambda rows: rows[torch.arange(2)],
        lambda rows: rows + torch.tensor([1, 2], device=rows.device),
        lambda rows: rows + torch.ones(2).to(rows.device),
        lambda rows: rows @ rows,
    ],
)
def test_what_would_spoil_a_capture_is_noticed(mistake, capturing):
    rows = torch.zeros(2, 2, dtype=torch.int64, device="meta")
    with capturing:
        assert (rows + 1).is_meta
        with pytest.raises((AssertionError, RuntimeError)):
            mistake(rows)
