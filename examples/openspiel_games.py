"""OpenSpiel's one-player games of perfect information. It needs `pip install open_spiel`.

    chancezero train quantile game=openspiel_games:Catch stop.minutes=1 --run runs/catch
    chancezero eval --game openspiel_games:Catch --agent greedy --model runs/catch

Name any other as `"game=openspiel_games:OpenSpiel('cliff_walking')"`.

OpenSpiel's states cannot be hashed, so a position is the actions that lead to it, chance's among
them. A position has room for about a thousand, which rules out the longest games.
"""

from functools import lru_cache

import numpy as np
import pyspiel

import chancezero

_load = lru_cache(pyspiel.load_game)


@lru_cache(50_000)
def _state(name, history):
    """Never to be changed, since it is shared."""
    state = _load(name).new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


class OpenSpiel(chancezero.Game):
    """A position is its history, and the points that the player has been given so far."""

    def __init__(self, name):
        game = _load(name)
        kind = game.get_type()
        perfect = kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION
        hidden_draws = kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
        if game.num_players() != 1 or not perfect or hidden_draws:
            raise ValueError(f"{name} is not for one player who sees all, the draws included")
        self.spiel = name
        self.action_names = range(game.num_distinct_actions())
        self.longest = game.max_game_length()
        self.state_bytes = min(32 + 4 * self.longest, 2048)

    def start(self, seed):
        return self.draw(((), 0.0), np.random.default_rng(seed))

    def actions(self, state):
        history, paid = state
        now = _state(self.spiel, history)
        # What a last draw has paid is collected by one more move.
        return now.legal_actions() or ([0] if now.returns()[0] != paid else [])

    def apply(self, state, action):
        history, paid = state
        if not _state(self.spiel, history).is_terminal():
            history = (*history, action)
        total = _state(self.spiel, history).returns()[0]
        return (history, total), total - paid

    def outcomes(self, afterstate):
        history, paid = afterstate
        now = _state(self.spiel, history)
        if not now.is_chance_node():
            return [(afterstate, 1.0)]
        return [
            (state, first * rest)
            for action, first in now.chance_outcomes()
            for state, rest in self.outcomes(((*history, action), paid))
        ]

    def encode(self, afterstate):
        history, _ = afterstate
        now = _state(self.spiel, history)
        return [*now.observation_tensor(0), now.is_terminal(), now.move_number() / self.longest]


class Catch(OpenSpiel):
    def __init__(self):
        super().__init__("catch")
