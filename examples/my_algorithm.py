"""Two algorithms and an optimizer. From this folder:

chancezero train alphazero game=dice algorithm.name=my_algorithm:Confident algorithm.args.weight=0.1
chancezero train alphazero game=dice algorithm.name=my_algorithm:QLearning search.full_share=0
chancezero train alphazero game=dice learner.optimizer=my_algorithm:rmsprop
"""

import numpy as np
import torch

import chancezero


class Confident(chancezero.AlphaZero):
    """AlphaZero with a sharper policy target, and a penalty on the weights that is logged."""

    def __init__(self, config, weight=0.01):
        super().__init__(config)
        self.weight = weight

    def rows(self, trajectories):
        rows = super().rows(trajectories)
        squares = rows["policy"] ** 2
        return {**rows, "policy": squares / squares.sum(1, keepdims=True).clip(min=1e-9)}

    def loss(self, net, batch):
        loss, metrics = super().loss(net, batch)
        penalty = sum(each.square().mean() for each in net.parameters())
        return loss + self.weight * penalty, {**metrics, "penalty": penalty.detach()}


class QLearning(chancezero.Algorithm):
    """The points after a move are those of the best move in the state that followed."""

    def rows(self, trajectories):
        now, following = trajectories[:, :-1].ravel(), trajectories[:, 1:].ravel()
        rows = {name: now[name] for name in ("state", "action", "last")}
        return {**rows, "next_state": following["state"]}

    def targets(self, game, net, rows, rng):
        q, _ = net(rows["next_state"])
        best = np.where(game.legal_moves(rows["next_state"]), q, -np.inf).max(1)
        target = np.where(rows["last"], 0, best).astype(np.float32)
        return {"state": rows["state"], "action": rows["action"], "target": target}

    def loss(self, net, batch):
        inputs, _ = net.unpack_moves(batch)
        values, _ = net(inputs)
        loss = ((values - batch["target"]) / net.value_scale).square().mean()
        return loss, {"value": values.mean()}


def rmsprop(parameters, lr):
    return torch.optim.RMSprop(parameters, lr, alpha=0.99, momentum=0.5)
