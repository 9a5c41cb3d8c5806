"""AlphaZero for games of chance: values of afterstates by TD(lambda), a policy from visits."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from chancezero.arrays import (
    Arrays,
    Floats,
    Rows,
    Trajectories,
    one_hot,
    under_prefix,
    with_prefix,
)
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.learner.algorithm import Algorithm
from chancezero.learner.losses import PADDED, survival_loss, value_loss
from chancezero.learner.teachers_values import teachers_values
from chancezero.nets.config import ILLEGAL_LOGIT

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net


def lambda_returns(
    values: Floats,
    rewards: Floats,
    last: NDArray[np.bool_],
    td_lambda: float,
    discount: float = 1,
    exact: NDArray[np.bool_] | None = None,
) -> Floats:
    """The target for the q of each move played. All are [trajectories, chunk + 1], and the result
    is one shorter: the extra position only lends its value. Where `exact`, the value is already the
    mean over the move's whole draw, and stands in place of the one draw that came."""
    kept = np.float32(discount) * ~last
    errors = rewards[:, :-1] + kept[:, :-1] * values[:, 1:] - values[:, :-1]
    if exact is not None:
        errors *= ~exact[:, :-1]
    for step in reversed(range(errors.shape[1] - 1)):
        errors[:, step] += td_lambda * kept[:, step] * errors[:, step + 1]
    return np.asarray(values[:, :-1] + errors)


class AlphaZero(Algorithm):
    capturable = True
    learns_survival = True

    def check(self, config: Config) -> None:
        super().check(config)
        name = self.config.name
        if config.net.quantile_outputs:
            raise UsageError(
                f"algorithm.name={name} learns no quantiles. Add net.quantiles=0, or use the "
                "recipe `quantile`."
            )
        if not any(config.search.full_share):
            raise UsageError(
                f"{self.config.name} learns its policy from searches. Raise search.full_share."
            )
        if config.search.tree == "classic":
            raise UsageError(
                f"{name} learns the values of its search, and those of search.tree=classic leave "
                "out rewards. Use search.tree=default, or the config 2048-alphazero-classic."
            )

    def rows(self, trajectories: Trajectories) -> Rows:
        """`q` is the target of the move played and of each that the search visited, else NaN.
        `policy` is a full search's share of visits, else all 0."""
        count, length = trajectories.shape
        q, actions = trajectories["q"], trajectories["action"]
        played = q[np.arange(count)[:, None], np.arange(length), actions]
        rewards, last, discount = trajectories["reward"], trajectories["last"], 1.0
        if self.horizon:
            rewards, discount = ~last / np.float32(self.horizon), 1 - 1 / self.horizon
        returns = lambda_returns(
            played, rewards, last, self.config.td_lambda, discount, trajectories["all_draws"]
        )

        positions = trajectories[:, :-1]
        visits = positions["visits"].reshape(returns.size, -1)
        targets = np.where(visits > 0, positions["q"].reshape(visits.shape), np.float32("nan"))
        targets[np.arange(returns.size), positions["action"].ravel()] = returns.ravel()
        policy = np.zeros_like(targets)
        full = np.flatnonzero(positions["full"])
        policy[full] = visits[full] / visits[full].sum(1, keepdims=True).clip(min=1)
        states = positions["state"].reshape(returns.size, -1)
        return {"state": states, "q": targets, "policy": policy}

    def teacher_rows(self, games: Rows) -> Rows:
        """Every move gets a value, since a net that has seen only good moves cannot tell them from
        bad ones. The policy is the move played."""
        played = one_hot(games["action"], games["q"].shape[1])
        return {
            "state": games["state"],
            "q": teachers_values(games, self.horizon),
            "policy": played.astype(np.float32),
        }

    def examples(self, net: Net, rows: Rows) -> Arrays:
        # Most rows have one target, so only the moves that some loss needs go through the net.
        searched = rows["policy"].any(1, keepdims=True)
        wanted = (~np.isnan(rows["q"]) | searched) & net.game.legal_moves(rows["state"])
        places = np.flatnonzero(wanted)
        states, actions = np.divmod(places, wanted.shape[1])
        q = rows["q"].ravel()[places]
        has_target = ~np.isnan(q)
        moves: Arrays = {
            **net.pack_moves(rows["state"].take(states, axis=0), actions.astype(np.uint8)),
            "places": places + 1,  # padding goes to 0
            "q": np.where(has_target, q, np.float32(0)),
            "shares": has_target / np.float32(has_target.sum()),
        }
        policy = rows["policy"] / np.float32(max(1, searched.sum()))
        return {**with_prefix(PADDED, moves), "policy": policy}

    def loss(self, net: Net, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        moves, policy = under_prefix(PADDED, batch), batch["policy"]
        inputs, rewards = net.unpack_moves(moves)
        values, logits = net(inputs)
        if net.config.horizon:
            errors, means = survival_loss(values, moves["q"]), {"survival": values.sigmoid()}
        else:
            errors = value_loss(values, moves["q"] - rewards, net.value_scale)
            means = {"value": values}
        report = {"value_loss": errors.dot(moves["shares"])}
        report |= {name: each.detach().dot(moves["shares"]) for name, each in means.items()}

        if net.sharpness:
            logits = logits + net.sharpness * (rewards + values.detach())
        table = logits.new_full((1 + policy.numel(),), ILLEGAL_LOGIT)
        table = table.index_copy(0, moves["places"], logits)[1:].view_as(policy)
        report["policy_loss"] = -table.log_softmax(1).ravel().dot(policy.ravel())
        return report["value_loss"] + report["policy_loss"], report
