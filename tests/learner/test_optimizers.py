import torch
from support.roles import noisy_net

from chancezero.configs.schema import LearnerConfig
from chancezero.learner.optimizers import make_optimizer
from chancezero.nets.config import NetConfig


def test_the_built_in_one_steps_as_pytorchs_adamw_and_muon_do():
    config = NetConfig("relations", [16, 16, 16])
    start, ours, theirs = (noisy_net("2048-2x2", config) for _ in range(3))
    optimizer = make_optimizer(ours, LearnerConfig(weight_decay=0.1, adam_beta2=0.95))
    optimizer.set_rate(0.1)
    matrices = set(theirs.hidden_matrices())
    others = [each for each in theirs.parameters() if each not in matrices]
    muon = torch.optim.Muon(list(matrices), 0.1, weight_decay=0.1)
    adam = torch.optim.AdamW(others, 0.1, (0.9, 0.95), weight_decay=0.1)
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for each in (optimizer, muon, adam):
            each.step()
    assert matrices
    for first, one, other in zip(*(net.parameters() for net in (start, ours, theirs)), strict=True):
        share = 0.05 if other in matrices else 1e-5  # their Muon is in bfloat16
        assert (one - other).norm() < share * (other - first).norm()
