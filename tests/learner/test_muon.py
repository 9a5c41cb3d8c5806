import torch

from chancezero.learner.muon import Muon


def test_it_steps_as_pytorchs_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(16, 16)) for _ in range(2))
    optimizers = [Muon([ours], torch.tensor(0.1)), torch.optim.Muon([theirs], 0.1, weight_decay=0)]
    for _ in range(3):
        ours.grad = torch.randn(16, 16)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()  # theirs is in bfloat16
