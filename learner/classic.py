"""The classic recipe's targets, as published by Sorrow321/RL_2048: a state's value from the end of
its game, and its policy from visits."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from chancezero import _engine
from chancezero.arrays import (
    Arrays,
    Floats,
    Rows,
    Trajectories,
    one_hot,
    points_to_come,
)
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.learner.algorithm import Algorithm

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net
    from chancezero.nets.conv.module import Conv  # the config allows no other net


class Classic(Algorithm):
    whole_games = capturable = of_states = True

    def check(self, config: Config) -> None:
        super().check(config)
        if not any(config.search.full_share):
            raise UsageError(
                f"{self.config.name} learns its policy from searches. Raise search.full_share."
            )

    def rows(self, trajectories: Trajectories) -> Rows:
        """`policy` is a full search's share of visits, else all 0. Moves whose game does not end
        within their trajectory have no value target, and are left out."""
        ends = np.logical_or.accumulate(trajectories["last"][:, ::-1], axis=1)[:, ::-1]
        positions = trajectories[ends]
        visits = positions["visits"] * positions["full"][:, None]
        return {
            "state": positions["state"].copy(),
            "value": _value_target(points_to_come(positions["reward"], positions["last"])),
            "policy": visits / visits.sum(1, keepdims=True).clip(min=1),
        }

    def teacher_rows(self, games: Rows) -> Rows:
        played = one_hot(games["action"], games["q"].shape[1])
        return {
            "state": games["state"],
            "value": _value_target(games["future"]),
            "policy": played.astype(np.float32),
        }

    def examples(self, net: Net, rows: Rows) -> Arrays:
        return {
            **cast("Conv", net).pack_states(rows["state"].copy()),
            "value": rows["value"].copy(),  # what comes from replay is read-only
            "policy": rows["policy"] / np.float32(max(1, rows["policy"].any(1).sum())),
        }

    def loss(self, net: Net, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        import torch

        inputs = cast("Conv", net).unpack_states(batch)
        with torch.autocast("cpu", torch.bfloat16, inputs.is_cpu and _engine.has_bfloat16()):
            values, logits = net(inputs)
        report = {
            "value_loss": (values - batch["value"]).square().mean(),
            "policy_loss": -(logits.log_softmax(1) * batch["policy"]).sum(),
        }
        points = (values.detach().mean() * _engine.LOG_SCALE).expm1()
        return report["value_loss"] + report["policy_loss"], {**report, "value": points}


def _value_target(points: Floats) -> Floats:
    return (np.log1p(points) / _engine.LOG_SCALE).astype(np.float32)
