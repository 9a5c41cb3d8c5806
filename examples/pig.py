"""Solitaire Pig: score all you can in ten turns.

Roll a die as often as you dare, adding up the faces. Hold to score the sum. A 1 loses it, and ends
the turn. Perfect play holds at 20, and scores 81.42 on average.

    chancezero train quantile game=pig:Pig stop.minutes=1 --run runs/pig
"""

import chancezero

DIE = range(1, 7)


class Pig(chancezero.Game):
    """A state is (turns left, points at stake). An afterstate adds whether the die is rolled."""

    action_names = ("roll", "hold")

    def __init__(self, turns=10):
        self.turns = turns

    def start(self, seed):
        return self.turns, 0

    def actions(self, state):
        turns, _ = state
        return self.action_names if turns else ()

    def apply(self, state, action):
        turns, stake = state
        if action == "hold":
            return (turns - 1, 0, False), stake
        return (turns, stake, True), 0

    def outcomes(self, afterstate):
        turns, stake, rolled = afterstate
        if not rolled:
            return [((turns, stake), 1)]
        return [((turns - 1, 0) if face == 1 else (turns, stake + face), 1 / 6) for face in DIE]

    def encode(self, afterstate):
        turns, stake, rolled = afterstate
        return [turns / self.turns, stake / 20, rolled]
