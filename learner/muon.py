"""Muon (Jordan et al., 2024): momentum, with each matrix's step made nearly orthogonal.

PyTorch's own works in bfloat16, which a CPU without that type emulates many times slower.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_ITERATIONS = 5
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # drives every singular value towards 1


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[nn.Parameter], rate: Tensor, decay: float = 0) -> None:
        """The rate is read at each step, so that it can change under a CUDA graph."""
        super().__init__(matrices, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                if group["weight_decay"]:
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                if "momentum" not in self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"]
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.addcmul_(direction, group["lr"], value=-1)


def orthogonalised(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration. Cheapest for a matrix with no more columns than rows."""
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-20)
    for _ in range(_ITERATIONS):
        gram = matrix.T @ matrix
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, matrix, factor, beta=linear)
    return matrix
