"""Muon (Jordan et al., 2024): momentum, with each matrix's step made nearly orthogonal.

PyTorch's own works in bfloat16, which a CPU without that type emulates many times slower.
"""

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS = 5
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # drives every singular value towards 1


def muon_step(
    matrix: Tensor, gradient: Tensor, momentum: Tensor, rate: Tensor, decay: float = 0
) -> None:
    """Changes the matrix and its momentum in place."""
    if decay:
        matrix.mul_(1 - rate * decay)
    momentum.lerp_(gradient, 1 - _MOMENTUM)
    matrix.addcmul_(orthogonalised(gradient.lerp(momentum, _MOMENTUM)), rate, value=-1)


def orthogonalised(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration. Cheapest for a matrix with no more columns than rows."""
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-20)
    for _ in range(_ITERATIONS):
        gram = matrix.T @ matrix
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, matrix, factor, beta=linear)
    return matrix
