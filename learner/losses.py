"""The losses that the algorithms are made of."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

PADDED = "moves"  # the prefix of the examples' columns whose length varies from step to step
# Errors are relative to the value, plus this share of the game's value scale.
VALUE_FLOOR = 0.2


def value_loss(values: Tensor, targets: Tensor, scale: float) -> Tensor:
    """For each value. The divisor takes no gradient, so the minimum is the mean in points. A loss
    on the log or the root of the target would settle lower."""
    return (values - targets).square() / (scale * (values.detach().abs() + VALUE_FLOOR * scale))


def survival_loss(logits: Tensor, chances: Tensor) -> Tensor:
    """For each value: the cross-entropy less the target's own, so that a right one costs 0."""
    from torch.nn.functional import binary_cross_entropy_with_logits

    chances = chances.clamp(0, 1)
    own = chances.xlogy(chances) + (1 - chances).xlogy(1 - chances)
    return binary_cross_entropy_with_logits(logits, chances, reduction="none") + own


def quantile_loss(quantiles: Tensor, samples: Tensor, huber: float) -> Tensor:
    """The quantile Huber loss in points, as a mean over [rows, quantiles] and [rows, samples].
    Within `huber` of a sample it is a square, which pulls towards expectiles."""
    import torch

    errors = samples[:, None, :] - quantiles.detach()[:, :, None]
    clipped = errors.clamp(-huber, huber)
    count = quantiles.shape[1]
    level = (torch.arange(count, device=errors.device)[:, None] + 0.5) / count
    pulls = clipped * (level / huber) + clipped.clamp(max=0) * ((1 - 2 * level) / huber)
    loss = (pulls * errors.sub_(clipped, alpha=0.5)).mean()
    # The gradient is minus the pull. Giving it so spares autograd the largest tensors of a step.
    return loss + ((quantiles.detach() - quantiles) * pulls.mean(2)).mean()
