"""A game in progress, whose moves can be taken back."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from chancezero.errors import UsageError
from chancezero.games import engine_game, legal_actions
from chancezero.games.boards import Board, board_at
from chancezero.games.draws import apply_draw
from chancezero.records import Action, Record, action_id, printable
from chancezero.rules import Variant
from chancezero.searches.analysis import batch_of


def format_score(score: float) -> str:
    """A user's game may count in fractions."""
    return f"{round(score, 3):z,.12g}"


class LiveGame:
    """A draw depends on the seed, the move's number and the position. So undoing a move and making
    it again gives the same draw, and one seed is one deal of Take It Easy whatever the moves."""

    def __init__(
        self,
        variant: Variant,
        seed: int,
        start: bytes | None = None,
        agent: str = "",
        deal: Sequence[str] = (),
        earlier: int = 0,
    ) -> None:
        """`deal` is the first draws, as a record spells them. `earlier` moves led to `start`."""
        self.variant = variant
        self.game = engine_game(variant)
        self.agent = printable(agent)
        self.states = [self.game.start(seed % 2**64) if start is None else start]
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.players: list[str] = []  # of each move
        self.scores = [self.record().score]  # at each state
        self.seed = seed
        self._deal = deal
        self._earlier = earlier

    @classmethod
    def on_deal_of(cls, record: Record, agent: str = "", seed: int = 0) -> LiveGame:
        """Only for a game that `has_deals`."""
        return cls(record.variant, seed, record.states[0], agent, record.draws)

    @classmethod
    def continuing(cls, record: Record, seed: int, agent: str | None = None) -> LiveGame:
        """`agent` makes the moves from here on."""
        live = cls(record.variant, seed, agent=record.agent if agent is None else agent)
        live.states, live.actions = list(record.states), list(record.actions)
        live.rewards, live.scores = list(record.rewards), list(record.scores)
        live.players = list(record.players)
        return live

    @property
    def state(self) -> bytes:
        return self.states[-1]

    @property
    def position(self) -> str:
        return self.game.format_state(self.state)

    @property
    def board(self) -> Board:
        return board_at(self.game, self.state)

    @property
    def score(self) -> float:
        return self.scores[-1]

    @property
    def count(self) -> int:
        """Of the moves made."""
        return len(self.actions)

    @property
    def over(self) -> bool:
        return not self.game.legal(self.state)

    @property
    def legal(self) -> list[Action]:
        return legal_actions(self.game, self.state)

    def move(self, move: Action, player: str | None = None) -> None:
        """Makes the move and the draw after it."""
        action = action_id(self.game, self.state, move)
        afterstate, reward = self.game.apply(self.state, action)
        if self.count >= len(self._deal):
            stream = random.Random(f"{self.seed}/{self._earlier + self.count}").getrandbits(64)
            batch = batch_of([self.state]), np.array([action], np.uint8)
            state = self.game.successors(*batch, 1, stream)[0].tobytes()
        elif dealt := apply_draw(self.game, afterstate, self._deal[self.count]):
            state = dealt
        else:
            raise UsageError(
                f"the deal's draw {self._deal[self.count]!r} cannot follow move {self.count + 1}. "
                "Play without that deal."
            )
        self.states.append(state)
        self.actions.append(action)
        self.rewards.append(reward)
        self.players.append(self.agent if player is None else player)
        self.scores.append(self.score + reward)

    def undo(self) -> bool:
        """False if there is no move to take back."""
        if not self.actions:
            return False
        for history in (self.states, self.actions, self.rewards, self.players, self.scores):
            history.pop()
        return True

    def record(self) -> Record:
        return Record(
            self.variant, self.agent, tuple(self.states), tuple(self.actions), tuple(self.rewards)
        ).played_by(self.players)
