"""`play`: a table on the screen and played by keys, or without a terminal by lines of words."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable

from rich.text import Text

from chancezero.errors import RunError, UsageError
from chancezero.games.boards import ACCENT, Board, Marks, board_of
from chancezero.records import Action, printable
from chancezero.viewer.advice import Advice, Adviser
from chancezero.viewer.layout import (
    Lines,
    board_lines,
    fitted_board,
    flowed,
    key_lines,
    side_by_side,
    width_of,
)
from chancezero.viewer.live_game import format_score
from chancezero.viewer.reports import brief_hint, format_value
from chancezero.viewer.screen import REDRAW, Screen, show
from chancezero.viewer.table import Seat, Table

_ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_LETTERS = {"w": "up", "a": "left", "s": "down", "d": "right"}
_COMMANDS = {"u": "undo", "h": "hint", "v": "save", "q": "quit"}
_GAP = 4  # between boards
_LEAST_TITLE = 20  # columns
_MOVE_LINES = 5  # of the legal moves, around the cursor


class Play:
    """What the keys do, and what is shown."""

    def __init__(self, table: Table, adviser: Adviser) -> None:
        self.table = table
        self.message = ""
        self._adviser = adviser
        self._advice: Advice | None = None
        self._cursor: Action | None = None
        self._typed = ""
        self._by_arrows = table.seats[0].live.board.by_arrows

    @property
    def cursor(self) -> Action | None:
        """The move that Enter would make."""
        seat = self.table.turn
        if seat is None or seat.adviser or self._by_arrows:
            return None
        return self._cursor if self._cursor in seat.live.legal else seat.live.legal[0]

    def do(self, word: str, *, is_move: bool = False) -> None:
        """A command, or else a move. A game may have a move that is named like a command."""
        self.message = ""
        try:
            if is_move or word not in _COMMANDS.values():
                self.table.move(word)
                self._advice = None
            elif word == "hint":
                self._hint()
            elif word == "save":
                self.message = f"Saved {', '.join(map(str, self.table.save()))}."
            else:
                self.message = "" if self.table.undo() else "There is no move to undo."
                self._advice = None
        except (UsageError, RunError) as error:
            self.message = str(error)

    def press(self, key: str) -> None:
        typed, self._typed = self._typed, ""
        key, seat = _LETTERS.get(key, key), self.table.turn
        if key in _COMMANDS or key == "?":
            self.do(_COMMANDS.get(key, "hint"))
        elif seat is None:
            self.message = ""
        elif self._by_arrows:
            if key in seat.live.legal:
                self.do(key)
            elif key in _ARROWS:
                self.message = f"Nothing moves {key}."
        elif key in _ARROWS:
            self._cursor = seat.live.board.neighbour(
                seat.live.legal, self.cursor or 0, *_ARROWS[key]
            )
        elif key in ("enter", "space"):
            if (move := typed or str(self.cursor)) in map(str, seat.live.legal):
                self.do(move, is_move=True)
            else:
                self.message = f"{move} is not free."
        elif key == "back" or (key.isascii() and key.isdigit()):
            typed = typed[:-1] if key == "back" else typed + key
            begun = any(name.startswith(typed) for name in seat.live.game.action_names)
            self._typed = typed if begun else key
            self._cursor = next((m for m in seat.live.legal if str(m) == self._typed), self._cursor)

    def lines(self, width: int, height: int, *, keys: bool = True) -> Lines:
        below = self._status(width, keys=keys)
        if keys:
            choosing = {"arrows or a number": "choose", "enter": "play"}
            moves = {"arrows/wasd": "move"} if self._by_arrows else choosing
            # A message takes the place of the keys, so that the board keeps its size.
            help_lines = key_lines(moves | _COMMANDS, width)
            room = height - len(below) - len(help_lines)
            said = _wrapped(self.message, ACCENT, width)
            boards = self._boards(width, room)
            below += [*said, *help_lines] if len(boards) + len(said) <= room else said or help_lines
            return [*boards[: max(0, height - len(below))], *below]
        return [*self._boards(width, height - len(below)), *below]

    def _hint(self) -> None:
        live = (self.table.turn or self.table.seats[0]).live
        self._advice = self._adviser.advise(live.state, live.score, opening=live.states[0])
        self._cursor = self._advice.best
        self.message = brief_hint(self._advice, live.score)

    def _status(self, width: int, *, keys: bool) -> Lines:
        seat, items = self.table.turn, []
        if seat is None:
            return _wrapped(self.table.result(), f"bold {ACCENT}", width)
        if len(self.table.seats) > 1:
            turn = f"{seat.name} is thinking" if seat.adviser else f"turn: {seat.name}"
            items.append(Text(turn, "bold"))
        items.append(Text(f"move {seat.live.count + 1:,}"))
        if hand := seat.live.board.hand():
            where = f" on {self._typed or self.cursor}" if keys and not seat.adviser else ""
            items.append(Text.assemble("place ", *hand, where))
        elif not self._by_arrows:
            moves = [f"[{m}]" if keys and m == self.cursor else str(m) for m in seat.live.legal]
            rows = flowed(["moves:", *moves], width, gap=1)
            at = next((at for at, row in enumerate(rows) if f"[{self.cursor}]" in row), 0)
            items += rows[at - at % _MOVE_LINES :][:_MOVE_LINES] if keys else rows
        return flowed(items, width)

    def _boards(self, width: int, height: int) -> Lines:
        """All seats if they fit in some size; otherwise the one whose turn it is."""
        seats, shown = self.table.seats, self.table.turn or self.table.seats[0]
        for large in (True, False) if len(seats) > 1 else ():
            boards = [
                board_lines(self._board(s), self._marks(s), width, large=large) for s in seats
            ]
            widest = max(_LEAST_TITLE, *map(width_of, boards), (width + _GAP) // len(seats) - _GAP)
            blocks = [[self._title(s, widest), *b] for s, b in zip(seats, boards, strict=True)]
            across, lines = max(1, (width + _GAP) // (widest + _GAP)), []
            for first in range(0, len(seats), across):
                lines += side_by_side(blocks[first : first + across], widest + _GAP)
            if len(lines) <= height and widest <= width:
                return lines
        others = [self._title(seat, _LEAST_TITLE) for seat in seats if seat is not shown]
        titles = flowed([self._title(shown, width if not others else _LEAST_TITLE), *others], width)
        room = height - len(titles)
        return [*titles, *fitted_board(self._board(shown), self._marks(shown), width, room)]

    def _board(self, seat: Seat) -> Board:
        """Without the next draw, while others have still to play this one."""
        live, turn = seat.live, self.table.turn
        if turn and live.count > turn.live.count:
            afterstate, _ = live.game.apply(live.states[-2], live.actions[-1])
            return board_of(live.variant.name, live.game.format_afterstate(afterstate))
        return live.board

    def _title(self, seat: Seat, width: int) -> Text:
        score = f"  score {format_score(seat.live.score)}"
        name = Text(seat.name, "bold" if seat is self.table.turn else "")
        name.truncate(max(1, width - len(score)), overflow="crop")
        return Text.assemble(name, (score, "bold"))

    def _marks(self, seat: Seat) -> Marks:
        newest, advice = seat.live.actions[-1] if seat.live.count else None, self._advice
        if seat is not self.table.turn:
            return Marks(newest=newest)
        if advice is None:
            return Marks(self.cursor, newest)
        made = seat.live.score if advice.points else 0
        notes = {move: format_value(made + value) for move, value in advice.values.items()}
        return Marks(self.cursor, newest, advice.best, notes)


def _wrapped(text: str, style: str, width: int) -> Lines:
    return [Text(line, style) for line in textwrap.wrap(text, width)]


def play_on(screen: Screen, play: Play) -> None:
    while True:
        if not screen.typed_ahead:
            screen.draw(play.lines(*screen.size))
        if (seat := play.table.turn) and seat.adviser:
            play.table.let_agents_move()
            continue
        key = screen.key()
        if key == "q":
            return
        if key in ("h", "?"):
            play.message = "Thinking..."
            screen.draw(play.lines(*screen.size))
        if key and key != REDRAW:
            play.press(key)


def play_by_lines(play: Play, lines: Iterable[str]) -> None:
    """Each line holds moves and commands. Whatever is refused is reported, and skipped."""
    play.table.let_agents_move()
    if play.table.turn is None:
        return
    names = {name.lower() for name in play.table.seats[0].live.game.action_names}
    print("Type moves, or undo, hint, save or quit.", file=sys.stderr)
    show(play.lines(80, 100, keys=False))
    for line in (each.replace("\ufeff", "").strip() for each in lines):
        words = [line] if line.lower() in names else line.replace(",", " ").split()
        for word in map(printable, words):
            if not (is_move := word.lower() in names):
                word = (_COMMANDS | _LETTERS).get(word.lower(), word.lower())
                if word == "quit":
                    return
            play.do(word, is_move=is_move)
            if play.message:
                show([Text(play.message)])
            play.table.let_agents_move()
        if play.table.turn is None:
            return
        if words:
            show(play.lines(80, 100, keys=False))
