"""A net's optimizers as one: their rate, their step, and their state as plain arrays."""

import json
from typing import Any

import numpy as np
import torch

from chancezero.arrays import Arrays, under_prefix, with_prefix
from chancezero.configs.schema import OPTIMIZERS, LearnerConfig
from chancezero.learner.muon import Muon
from chancezero.nets.base import Net
from chancezero.parts import users_code

_REST = "rest.json"  # all of the state that is no tensor
_NOT_RESTORED = ("params", "lr", "weight_decay")  # of a group: the config decides these


class Optimizers:
    def __init__(self, net: Net, config: LearnerConfig) -> None:
        self._own, self._peak = config.optimizer is not None, max(config.rates)
        self._all = _users(net, config) if self._own else _built_in(net, config)
        self._names: dict[object, str] = {each: name for name, each in net.named_parameters()}
        # A group keeps its share of the rate.
        self._shares = [float(group["lr"]) / self._peak for group in self._groups()]

    def set_rate(self, rate: float) -> None:
        for group, share in zip(self._groups(), self._shares, strict=True):
            if isinstance(group["lr"], torch.Tensor):  # which a CUDA graph reads at each step
                group["lr"].fill_(rate * share)
            else:
                group["lr"] = rate * share

    def step(self) -> None:
        for optimizer in self._all:
            optimizer.step()

    def snapshot(self) -> Arrays:
        """Each tensor as PARAMETER/KEY."""
        arrays: Arrays = {}
        others: dict[str, dict[str, Any]] = {}
        for optimizer in self._all:
            for parameter, state in optimizer.state.items():
                name = self._names[parameter]
                tensors = {key: each for key, each in state.items() if torch.is_tensor(each)}
                copies = {key: each.detach().to("cpu", copy=True) for key, each in tensors.items()}
                arrays |= with_prefix(name, {key: each.numpy() for key, each in copies.items()})
                others[name] = {key: each for key, each in state.items() if key not in tensors}
        if self._own:
            groups = [
                {key: each for key, each in group.items() if key not in _NOT_RESTORED}
                for group in self._groups()
            ]
            text = json.dumps({"state": others, "groups": groups})
            arrays[_REST] = np.frombuffer(text.encode(), np.uint8)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        rest = json.loads(arrays[_REST].tobytes()) if _REST in arrays else {}
        for group, saved in zip(self._groups(), rest.get("groups", ()), strict=False):
            group.update(saved)
        for optimizer in self._all:
            whole = optimizer.state_dict()
            parameters = [each for group in optimizer.param_groups for each in group["params"]]
            for index, name in enumerate(map(self._names.__getitem__, parameters)):
                state = {k: torch.tensor(each) for k, each in under_prefix(name, arrays).items()}
                if state := state | rest.get("state", {}).get(name, {}):
                    whole["state"][index] = state
            optimizer.load_state_dict(whole)  # which puts each tensor on its proper device

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self._all for group in optimizer.param_groups]


def _built_in(net: Net, config: LearnerConfig) -> list[torch.optim.Optimizer]:
    rate = torch.tensor(max(config.rates), device=net.device)
    matrices = net.hidden_matrices()
    adam = torch.optim.AdamW(
        [each for each in net.parameters() if not any(each is matrix for matrix in matrices)],
        rate,
        (0.9, config.adam_beta2),
        weight_decay=config.weight_decay,
        fused=True,
        capturable=rate.is_cuda,
    )
    return [adam, *([Muon(matrices, rate, config.weight_decay)] if matrices else [])]


def _users(net: Net, config: LearnerConfig) -> list[torch.optim.Optimizer]:
    make = OPTIMIZERS.find(str(config.optimizer))
    decay = {"weight_decay": config.weight_decay} if config.weight_decay else {}
    call = f"call it with (parameters, lr=...{', weight_decay=...' * bool(decay)})"
    with users_code(f"optimizer {config.optimizer}", call):
        optimizer = make(list(net.parameters()), lr=max(config.rates), **decay)
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError(f"it gave a {type(optimizer).__name__}, not a torch.optim.Optimizer")
    return [optimizer]
