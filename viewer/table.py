"""The seats of `play`: whose turn it is, undoing, and saving."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from chancezero.records import Action, save_record
from chancezero.viewer.advice import Adviser
from chancezero.viewer.live_game import LiveGame, format_score

_LONGEST_NAME = 40  # in a file's


def file_word(name: str) -> str:
    """A player or a game, as part of a file's name."""
    return "-".join(re.findall(r"\w+", name))[:_LONGEST_NAME]


@dataclass(frozen=True)
class Seat:
    live: LiveGame
    adviser: Adviser | None = None  # None for a person

    @property
    def name(self) -> str:
        return self.live.agent


class Table:
    """Each draw goes to the people in turn and then to the agents, so that those give no hint."""

    def __init__(self, seats: Sequence[Seat], file: Path | None = None) -> None:
        self.seats = sorted(seats, key=lambda seat: seat.adviser is not None)
        self.file = file
        self.unsaved = False

    @property
    def turn(self) -> Seat | None:
        """None once every game is over."""
        playing = [seat for seat in self.seats if not seat.live.over]
        return min(playing, key=lambda seat: seat.live.count, default=None)

    def move(self, move: Action) -> None:
        """For the seat whose turn it is."""
        (self.turn or self.seats[0]).live.move(move)
        self.unsaved = True

    def let_agents_move(self) -> None:
        while (seat := self.turn) and seat.adviser:
            seat.adviser.move_in(seat.live)
            self.unsaved = True

    def undo(self) -> bool:
        """Takes back the last move of a person, and those of the agents after it."""
        people = [seat for seat in self.seats if not seat.adviser and seat.live.count]
        if not people:
            return False
        last = max(reversed(people), key=lambda seat: seat.live.count).live
        last.undo()
        for seat in self.seats:
            while seat.adviser and seat.live.count > last.count:
                seat.live.undo()
        self.unsaved = True
        return True

    def save(self) -> list[Path]:
        """A record for each seat. Without a file, it picks a name that nothing has."""
        if self.file is None:
            stem = f"{file_word(self.seats[0].live.variant.name)}-{time.strftime('%Y%m%d-%H%M%S')}"
            names = (Path(stem + (f"-{n}" if n else "") + ".json") for n in count())
            self.file = next(each for each in names if not any(map(Path.exists, self.paths(each))))
        paths = self.paths(self.file)
        for path, seat in zip(paths, self.seats, strict=True):
            save_record(path, seat.live.record())
        self.unsaved = False
        return paths

    def paths(self, file: Path) -> list[Path]:
        if len(self.seats) == 1:
            return [file]
        return [
            file.with_stem(f"{file.stem}-{number}-{file_word(seat.name)}".rstrip("-"))
            for number, seat in enumerate(self.seats, 1)
        ]

    def result(self) -> str:
        """Once every game is over."""
        best = max(seat.live.score for seat in self.seats)
        winners = [seat.name for seat in self.seats if seat.live.score == best]
        if len(self.seats) == 1:
            return f"The game is over, with {format_score(best)} points."
        outcome = "Winner" if len(winners) == 1 else "A tie"
        return (
            f"The game is over. {outcome}: {', '.join(winners)}, with {format_score(best)} points."
        )
