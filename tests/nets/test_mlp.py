import pytest
import torch
from support.roles import noisy_net, some_states

from chancezero.games import game_descriptions
from chancezero.nets.config import NetConfig
from chancezero.nets.mlp.module import sparse_trunk


@pytest.mark.parametrize("kind", ["mlp", "relations"])
@pytest.mark.parametrize("name", game_descriptions())
@pytest.mark.parametrize(("states", "threads"), [(1, 1), (1, 3), (101, 1), (101, 3)])
def test_the_kernels_match_pytorch_forwards_and_backwards(kind, name, states, threads):
    net = noisy_net(name, NetConfig(kind, [32, 16]))
    features = torch.from_numpy(net.encode(some_states(name, states))[0])

    sparse = sparse_trunk(features, threads, *net.trunk)
    dense = net.torch_trunk(features)
    assert dense.any()
    torch.testing.assert_close(sparse, dense)

    upstream = torch.randn_like(dense)
    torch.testing.assert_close(
        torch.autograd.grad(sparse, list(net.trunk), upstream),
        torch.autograd.grad(dense, list(net.trunk), upstream),
        rtol=1e-4,
        atol=1e-4,
    )
