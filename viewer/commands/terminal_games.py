"""`watch` and `play`."""

import os
import random
import re
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from chancezero.agents import SEARCHES
from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.games import engine_game
from chancezero.games.draws import has_deals
from chancezero.records import Record, printable, save_record
from chancezero.rules import Variant
from chancezero.streams import end_with_output
from chancezero.viewer.advice import Adviser
from chancezero.viewer.commands.advisers import HINT_SECONDS, adviser_of, prepare_adviser
from chancezero.viewer.commands.inputs import check_output, refuse, typed_state
from chancezero.viewer.deals import load_deal, load_record_of
from chancezero.viewer.default_agent import QUICK_SECONDS
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.playing import Play, play_by_lines, play_on
from chancezero.viewer.screen import session, show
from chancezero.viewer.table import Seat, Table
from chancezero.viewer.watching import Playback, watch_as_text, watch_on

_OPPONENT_SECONDS = 0.1
_MOST_PEOPLE = 99


def watch(options: Namespace) -> None:
    # argparse takes a first key=value for the record.
    if (
        options.record
        and "=" in options.record
        and (options.game or options.deal)
        and not os.path.lexists(options.record)
    ):
        options.record, options.settings = None, [options.record, *options.settings]
    adviser = None
    if options.record is not None:
        live_only = ["agent", "model", "settings", "seed", "deal", "board", "save"]
        refuse(options, live_only, "with a record")
        live = LiveGame.continuing(load_record_of(user_path(options.record), options.game), 0)
    elif options.game is None and options.deal is None:
        raise UsageError("there is nothing to watch. Name a record, or add --game for a live game.")
    else:
        deal = load_deal(options.deal, options.game) if options.deal else None
        adviser = adviser_of(options, deal, QUICK_SECONDS)
        live = _dealer(options, adviser.variant, deal)(adviser.name)
        if options.save:
            check_output(options.save)
        adviser.warm_up()
    playback = Playback(live, adviser, options.speed, paused=options.paused)

    def farewell() -> None:
        if saved := [options.save] if options.save and live.count else []:
            save_record(options.save, live.record())
        _show_end(playback, saved)

    with session(farewell) as screen:
        if screen:
            watch_on(screen, playback)
        else:
            if not options.save:
                end_with_output()
            watch_as_text(playback)


def play(options: Namespace) -> None:
    table, adviser = _seated(options)
    if table.file:
        check_output(table.file)
        for path in table.paths(table.file):
            check_output(path)
    for each in [adviser, *(seat.adviser for seat in table.seats if seat.adviser)]:
        each.warm_up()
    game = Play(table, adviser)

    def farewell() -> None:
        _show_end(game, table.save() if table.file and table.unsaved else [])

    with session(farewell) as screen:
        if screen:
            play_on(screen, game)
        else:
            lines = sys.stdin.buffer if sys.stdin else ()
            play_by_lines(game, (line.decode(errors="replace") for line in lines))


def _seated(options: Namespace) -> tuple[Table, Adviser]:
    """The table, and the agent that gives its hints."""
    if options.resume:
        refuse(options, ["people", "against", "deal", "board"], "with --resume")
        record = load_record_of(options.resume, options.game)
        live = LiveGame.continuing(record, _seed(options), _resumer(record))
        return Table([Seat(live)], options.save), adviser_of(options, record, HINT_SECONDS)
    if options.game is None and options.deal is None:
        raise UsageError("there is no game to play. Add one, as in --game 2048.")

    deal = load_deal(options.deal, options.game) if options.deal else None
    adviser, names = adviser_of(options, deal, HINT_SECONDS), _people(options.people)
    variant = adviser.variant
    if not names and not options.against:
        raise UsageError("nobody is seated. Raise --people, or add --against.")
    if len(names) + len(options.against) > 1 and not has_deals(engine_game(variant)):
        raise UsageError(
            f"{variant.name} has one seat, since its draws depend on the moves. "
            "Leave out --people and --against."
        )
    agents = [
        _opponent(text, variant) if text.strip() else adviser_of(options, deal, _OPPONENT_SECONDS)
        for text in options.against
    ]
    new_game = _dealer(options, variant, deal)
    seats = [Seat(new_game(name)) for name in names]
    seats += [Seat(new_game(agent.name), agent) for agent in agents]
    return Table(seats, options.save), adviser


def _resumer(record: Record) -> str:
    """A person goes on under the name of the last player, unless that was an agent."""
    last = record.players[-1] if record.players else record.agent
    return last if last and re.split("[ ,]", last)[0] not in SEARCHES else "you"


def _people(text: str | None) -> list[str]:
    text = "1" if text is None else text.strip()
    if not re.fullmatch(r"-?\d+", text):
        return [name.strip() for name in text.split(",") if name.strip()]
    if len(text) > 9 or not 0 <= (count := int(text)) <= _MOST_PEOPLE:
        raise UsageError(f"--people is {text}. Give names, or a number up to {_MOST_PEOPLE}.")
    return ["you"] if count == 1 else [f"player {number + 1}" for number in range(count)]


def _opponent(text: str, variant: Variant) -> Adviser:
    """From `SEARCH key=value ... with MODEL`, of which any part may be left out."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise UsageError(f"--against {text!r} has an open quote. Close it.") from None
    model = None
    if "with" in words[:-1]:
        at = words.index("with")
        words, model = words[:at], " ".join(words[at + 1 :])
    search = words.pop(0) if words and "=" not in words[0] else None
    try:
        return prepare_adviser(
            variant.name, search, words, model, seconds=_OPPONENT_SECONDS, rules=variant.rules
        )
    except UsageError as error:
        raise UsageError(
            f"--against {text!r}: {error} A seat is written as `SEARCH key=value with MODEL`."
        ) from None


def _dealer(options: Namespace, variant: Variant, deal: Record | None) -> Callable[[str], LiveGame]:
    """Starts the same game for each player that it is given."""
    seed = _seed(options)
    if deal:
        refuse(options, ["board"], "with --deal")
        if options.save and options.save.resolve() == options.deal.resolve():
            raise UsageError(f"{options.save} is the deal itself. Give --save another file.")
        return lambda player: LiveGame.on_deal_of(deal, player, seed)
    start = None if options.board is None else typed_state(variant, options.board)
    if start and not (game := engine_game(variant)).legal(start):
        raise UsageError(f"the game is over in {game.format_state(start)}: no move is legal.")
    return lambda player: LiveGame(variant, seed, start, player)


def _seed(options: Namespace) -> int:
    return random.getrandbits(63) if options.seed is None else int(options.seed)


def _show_end(view: Play | Playback, saved: list[Path]) -> None:
    columns, lines = shutil.get_terminal_size()
    notes = [Text(f"Saved {printable(str(path))}.") for path in saved]
    with suppress(OSError):  # the terminal may be gone
        show([*view.lines(columns, max(1, lines - 1), keys=False), *notes])
