"""Small games in Python, each with something that the built-in ones lack."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

import chancezero


class Phase(Enum):
    CHOOSE = "choose"
    PAY = "pay"
    OVER = "over"


@dataclass(frozen=True)
class Spot:
    phase: Phase
    seen: frozenset[int]
    wind: int = 0


class Darts(chancezero.Game):
    """Aim at one of 256 spots, and then lose the distance from spot 250, give or take the wind.
    The wind can only be sampled, and is 0 on average."""

    action_names = tuple(f"Spot{number}" for number in range(256))

    def start(self, seed):
        return Spot(Phase.CHOOSE, frozenset())

    def actions(self, state):
        return {Phase.CHOOSE: self.action_names[1:], Phase.PAY: ["Spot0"]}.get(state.phase, [])

    def apply(self, state, action):
        if state.phase is Phase.PAY:
            return Spot(Phase.OVER, state.seen), state.wind / 1000
        number = self.action_names.index(action)
        return Spot(Phase.PAY, frozenset({number})), -1 - abs(number - 250)

    def draw(self, afterstate, rng):
        return Spot(afterstate.phase, afterstate.seen, rng.integers(-100, 101))

    def encode(self, afterstate):
        return np.full((2, 3), afterstate.phase is Phase.PAY)


class Coin(chancezero.Game):
    """Take 1 point, or toss a coin for the prize."""

    action_names = ("take", "toss")

    def __init__(self, prize=4):
        self.prize = prize

    def start(self, seed):
        return "choose"

    def actions(self, state):
        return {"choose": ["take", "toss"], "won": ["take"]}.get(state, [])

    def apply(self, state, action):
        return action, {"take": self.prize if state == "won" else 1}.get(action, 0)

    def outcomes(self, afterstate):
        return [("won", 0.5), ("over", 0.5)] if afterstate == "toss" else [("over", 1)]

    def encode(self, afterstate):
        return [afterstate == "toss"]
