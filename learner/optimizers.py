"""A net's optimizer: its rate, its step, and its state as plain arrays, each as PARAMETER/KEY."""

import json
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from chancezero.arrays import Arrays, under_prefix, with_prefix
from chancezero.configs.schema import OPTIMIZERS, LearnerConfig
from chancezero.learner.muon import muon_step
from chancezero.nets.base import Net
from chancezero.parts import users_code

_REST = "rest.json"  # all of the state that is no tensor
_NOT_RESTORED = ("params", "lr", "weight_decay")  # of a group: the config decides these


class AdamAndMuon:
    """Not a `torch.optim.Optimizer`, since making one imports PyTorch's compiler, which doubles
    the time that a learner takes to start."""

    def __init__(self, net: Net, config: LearnerConfig) -> None:
        self._config = config
        self._rate = torch.zeros((), device=net.device)  # which a CUDA graph reads at each step
        self._parameters = dict(net.named_parameters())
        self._matrices = set(net.hidden_matrices())
        self._states: dict[str, dict[str, Tensor]] = {}  # from a parameter's first gradient on

    def set_rate(self, rate: float) -> None:
        self._rate.fill_(rate)

    @torch.no_grad()
    def step(self) -> None:
        weights: list[Tensor] = []
        gradients, states = [], []
        for name, weight in self._parameters.items():
            if weight.grad is None:
                continue
            if not self._states.get(name):
                self._states[name] = self._new_state(weight)
            if weight in self._matrices:
                momentum = self._states[name]["momentum"]
                muon_step(weight, weight.grad, momentum, self._rate, self._config.weight_decay)
            else:
                weights.append(weight)
                gradients.append(weight.grad)
                states.append(self._states[name])
        adamw(
            weights,
            gradients,
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            capturable=self._rate.is_cuda,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._config.adam_beta2,
            lr=self._rate,
            weight_decay=self._config.weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def snapshot(self) -> Arrays:
        return _arrays_of(self._states)

    def restore(self, arrays: Arrays) -> None:
        self._states = {
            name: _tensors_of(name, arrays, self._rate.device) for name in self._parameters
        }

    def _new_state(self, weight: Tensor) -> dict[str, Tensor]:
        if weight in self._matrices:
            return {"momentum": torch.zeros_like(weight)}
        moments = {key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")}
        return {"step": torch.zeros_like(self._rate), **moments}


class UsersOptimizer:
    def __init__(self, net: Net, config: LearnerConfig) -> None:
        make, peak = OPTIMIZERS.find(str(config.optimizer)), max(config.rates)
        decay = {"weight_decay": config.weight_decay} if config.weight_decay else {}
        call = f"call it with (parameters, lr=...{', weight_decay=...' * bool(decay)})"
        with users_code(f"optimizer {config.optimizer}", call):
            made = make(list(net.parameters()), lr=peak, **decay)
            if not isinstance(made, torch.optim.Optimizer):
                raise TypeError(f"it gave a {type(made).__name__}, not a torch.optim.Optimizer")
        self._optimizer = made
        self._names: dict[object, str] = {each: name for name, each in net.named_parameters()}
        # A group keeps its share of the rate.
        self._shares = [float(group["lr"]) / peak for group in made.param_groups]

    def set_rate(self, rate: float) -> None:
        for group, share in zip(self._optimizer.param_groups, self._shares, strict=True):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate * share)
            else:
                group["lr"] = rate * share

    def step(self) -> None:
        self._optimizer.step()

    def snapshot(self) -> Arrays:
        states = {self._names[each]: state for each, state in self._optimizer.state.items()}
        others = {
            name: {key: each for key, each in state.items() if not torch.is_tensor(each)}
            for name, state in states.items()
        }
        groups = [
            {key: each for key, each in group.items() if key not in _NOT_RESTORED}
            for group in self._optimizer.param_groups
        ]
        text = json.dumps({"state": others, "groups": groups})
        return _arrays_of(states) | {_REST: np.frombuffer(text.encode(), np.uint8)}

    def restore(self, arrays: Arrays) -> None:
        rest = json.loads(arrays[_REST].tobytes()) if _REST in arrays else {}
        groups = self._optimizer.param_groups
        for group, saved in zip(groups, rest.get("groups", ()), strict=False):
            group.update(saved)
        whole = self._optimizer.state_dict()
        names = [self._names[each] for group in groups for each in group["params"]]
        for index, name in enumerate(names):
            if state := _tensors_of(name, arrays, "cpu") | rest.get("state", {}).get(name, {}):
                whole["state"][index] = state
        self._optimizer.load_state_dict(whole)  # which puts each tensor on its proper device


def make_optimizer(net: Net, config: LearnerConfig) -> AdamAndMuon | UsersOptimizer:
    return AdamAndMuon(net, config) if config.optimizer is None else UsersOptimizer(net, config)


def _arrays_of(states: dict[str, dict[str, Any]]) -> Arrays:
    return {
        key: each.detach().to("cpu", copy=True).numpy()
        for name, state in states.items()
        for key, each in with_prefix(name, state).items()
        if torch.is_tensor(each)
    }


def _tensors_of(name: str, arrays: Arrays, device: torch.device | str) -> dict[str, Tensor]:
    return {
        key: torch.tensor(each, device=device) for key, each in under_prefix(name, arrays).items()
    }
