"""`watch`: a record, or an agent's game as it is played."""

from __future__ import annotations

import time

from rich.text import Text

from chancezero.games.boards import ACCENT, Board, Marks, board_at
from chancezero.viewer.advice import Adviser
from chancezero.viewer.layout import Lines, fitted_board, flowed, key_lines
from chancezero.viewer.live_game import LiveGame, format_score
from chancezero.viewer.screen import Screen

_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 50, 100, 250, 1000)
_PAGE = 100  # moves
_FRAME_SECONDS = 1 / 30
_KEYS = {"space": "pause", "left/right": "step", "+/-": "speed", "home/end": "jump", "q": "quit"}


class Playback:
    """A place in a game. With an adviser, the game grows as that place reaches its end."""

    def __init__(
        self, live: LiveGame, adviser: Adviser | None, speed: float = 1, *, paused: bool = False
    ) -> None:
        self.live = live
        self.shown = 0  # moves
        self.speed = speed
        self.paused = paused
        self._adviser = adviser

    @property
    def at_end(self) -> bool:
        return self.shown == self.live.count and (self._adviser is None or self.live.over)

    @property
    def move_seconds(self) -> float:
        return self.board.move_seconds / self.speed

    @property
    def board(self) -> Board:
        return board_at(self.live.game, self.live.states[self.shown])

    @property
    def score(self) -> float:
        return self.live.scores[self.shown]

    @property
    def last_move(self) -> str:
        return self.live.game.action_names[self.live.actions[self.shown - 1]] if self.shown else ""

    def step(self) -> None:
        if self.at_end:
            return
        if self._adviser and self.shown == self.live.count:
            self._adviser.move_in(self.live)
        self.shown += 1

    def press(self, key: str) -> None:
        jumps = {"left": -1, "page up": -_PAGE, "page down": _PAGE}
        jumps |= {"home": -self.shown, "end": self.live.count}
        if key == "space":
            self.paused = not self.paused
        elif key == "right":
            self.paused = True
            self.step()
        elif key in jumps:
            self.paused |= key == "left"
            self.shown = min(max(self.shown + jumps[key], 0), self.live.count)
        elif key in ("+", "=", "up"):
            self.speed = min((each for each in _SPEEDS if each > self.speed), default=self.speed)
        elif key in ("-", "_", "down"):
            self.speed = max((each for each in _SPEEDS if each < self.speed), default=self.speed)

    def lines(self, width: int, height: int, *, keys: bool = True) -> Lines:
        live, board = self.live, self.board
        total = f" of {live.count:,}" if self._adviser is None or live.over else ""
        facts: list[Text | str] = [
            Text(f"score {format_score(self.score)}", "bold"),
            f"move {self.shown:,}{total}" + (f": {self.last_move}" if self.shown else ""),
        ]
        if hand := board.hand():
            facts.append(Text.assemble("next ", *hand))
        if self.at_end:
            facts.append(Text("game over" if live.over else "end of the record", f"bold {ACCENT}"))
        elif keys:
            facts.append(f"{self.speed:g}x" + (" paused" if self.paused else ""))
        above = [Text.assemble((live.variant.name, "bold"), (f"  {live.agent}", "dim"))]
        below = [*flowed(facts, width), *(key_lines(_KEYS, width) if keys else [])]
        marks = Marks(newest=live.actions[self.shown - 1] if self.shown else None)
        return [*above, *fitted_board(board, marks, width, height - 1 - len(below)), *below]


def watch_on(screen: Screen, playback: Playback) -> None:
    due = time.monotonic() + playback.move_seconds
    while True:
        screen.draw(playback.lines(*screen.size))
        still = playback.paused or playback.at_end
        key = screen.key(float("inf") if still else due - time.monotonic())
        now = time.monotonic()
        if key == "q":
            return
        if key:
            playback.press(key)
            due = now + playback.move_seconds if still else min(due, now + playback.move_seconds)
            continue
        # At a high speed a frame holds several moves. A slow agent builds up no debt.
        due = max(due, now - _FRAME_SECONDS)
        while due < now + _FRAME_SECONDS and time.monotonic() < now + _FRAME_SECONDS:
            playback.step()
            due += playback.move_seconds


def watch_as_text(playback: Playback) -> None:
    """A line for each position, without waiting: its number, move, score and text."""
    while True:
        move, position = playback.last_move or "start", playback.board.position
        print(f"{playback.shown:>5}  {move:<5}  {round(playback.score, 3):>7.12g}  {position}")
        if playback.at_end:
            return
        playback.step()
