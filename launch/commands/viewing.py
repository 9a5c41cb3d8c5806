"""`watch`, `play`, `render`, `hint`, `review` and `ui`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from importlib import import_module

from chancezero.errors import UsageError
from chancezero.launch.commands.arguments import (
    AddCommand,
    add_json,
    add_settings,
    path,
    whole_number,
)

_RECORD = "a record, or a .tie log"
_GAME = "see `chancezero list`"


def add_commands(command: AddCommand) -> None:
    watch = command("watch", _run("terminal_games", "watch"), "Show a record or an agent's game.")
    watch.add_argument("record", nargs="?", metavar="RECORD", help=_RECORD)
    watch.add_argument("--game", help="an agent plays this game live; with a record, your own game")
    _add_agent(watch, "that plays")
    _add_start(watch)
    watch.add_argument("--speed", type=_speed, default=1.0, metavar="X", help="default: 1")
    watch.add_argument("--paused", action="store_true", help="start paused")
    watch.add_argument("--save", type=path, metavar="FILE", help="keep the live game as a record")

    play = command("play", _run("terminal_games", "play"), "Play a game in the terminal.")
    play.add_argument("--game", help=_GAME)
    play.add_argument(
        "--people", metavar="NAMES", help="such as Ann,Bob, or their number; default: 1"
    )
    play.add_argument(
        "--against",
        action="append",
        nargs="?",
        const="",
        default=[],
        metavar="AGENT",
        help='seats an agent, such as "expectimax depth=2 with heuristic", or without a value the '
        "one that gives hints; may be repeated",
    )
    _add_agent(play, "that gives hints")
    _add_start(play)
    play.add_argument("--resume", type=path, metavar="RECORD", help="go on with a saved game")
    play.add_argument("--save", type=path, metavar="FILE", help="keep the game, on any exit")

    render = command("render", _run("pictures", "render"), "Draw a record as a GIF or a PNG.")
    render.add_argument("record", nargs="?", type=path, metavar="RECORD", help=_RECORD)
    render.add_argument(
        "-o", "--out", "--output", type=path, metavar="FILE", help="default: named after the record"
    )
    render.add_argument(
        "--speed", type=_speed, metavar="X", help="of a GIF; default: to last 40 s at most"
    )
    render.add_argument(
        "--move", type=whole_number, metavar="N", help="of a PNG: after N moves; default: the end"
    )
    render.add_argument("--game", help="with --board; with a record, your own game")
    _add_board(render, required=False)
    render.add_argument(
        "--width", type=whole_number, metavar="PIXELS", help="default: 320, or 640 for a PNG"
    )

    hint = command("hint", _run("asking", "hint"), "Give the best move in a position.")
    hint.add_argument("--game", required=True, help=_GAME)
    _add_board(hint, required=True)
    _add_agent(hint, "that answers")
    hint.add_argument(
        "--score", type=whole_number, metavar="N", help="the points so far, if the board hides them"
    )
    hint.add_argument("--seed", type=whole_number, default=0, metavar="S", help="default: 0")
    hint.add_argument(
        "--plot", type=path, metavar="FILE", help="monte-carlo's samples, as .png, .svg or .pdf"
    )
    add_json(hint)

    review = command("review", _run("asking", "review"), "Find a record's mistakes and its luck.")
    review.add_argument("record", type=path, metavar="RECORD", help=_RECORD)
    review.add_argument("--game", help="the record's game, if it is your own")
    _add_agent(review, "that judges")
    review.add_argument(
        "--top", type=whole_number, default=10, metavar="N", help="mistakes to list; default: 10"
    )
    add_json(review)

    about = "Serve a local page on which to play, watch and review games."
    ui = command("ui", _run("serving", "run_page"), about)
    ui.add_argument("--game", help="the one to show first; default: that of the first model")
    ui.add_argument("--agent", metavar="SEARCH", help="default: a quick search")
    ui.add_argument(
        "--model",
        action="append",
        default=[],
        help="a run folder, a model file or a built-in model to offer; may be repeated",
    )
    add_settings(ui, "the search's options, such as depth=3; also rules.* and net.name")
    ui.add_argument(
        "--seconds", type=float, default=1, metavar="S", help="limits each search; default: 1"
    )
    ui.add_argument("--port", type=whole_number, help="default: 2048, or a free one")
    ui.add_argument("--open", action="store_true", help="open the page in your browser")


def _run(module: str, function: str) -> Callable[[Namespace], None]:
    def run(options: Namespace) -> None:
        if "record" in options:
            _refuse_more_records(function, getattr(options, "settings", []))
        getattr(import_module(f"chancezero.viewer.commands.{module}"), function)(options)

    return run


def _refuse_more_records(command: str, settings: list[str]) -> None:
    for word in settings:
        if "=" not in word and word.lower().endswith((".json", ".tie")):
            raise UsageError(
                f"{command} takes one record, and {word} is a second. Run it once for each. "
                "`eval --deals` takes many, and compares an agent's scores with theirs."
            )


def _add_agent(parser: ArgumentParser, role: str) -> None:
    parser.add_argument(
        "--agent", metavar="SEARCH", help=f"the search {role}; default: to suit the model"
    )
    parser.add_argument(
        "--model", help="a run folder, a model file or a built-in model; default: pretrained"
    )
    add_settings(parser, "the search's options, such as depth=2; also rules.* and net.name")


def _add_start(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number, metavar="S", help="default: a new one")
    parser.add_argument("--deal", type=path, metavar="RECORD", help="take this record's pieces")
    _add_board(parser, required=False)


def _add_board(parser: ArgumentParser, *, required: bool) -> None:
    parser.add_argument(
        "--board",
        required=required,
        metavar="TEXT",
        help='a position, such as "2 2 0 0/0 0 0 0/0 0 0 0/0 0 0 4"; - reads standard input',
    )
    # Otherwise a board that starts with an empty cell, as in -,-,2,4, is taken for an option.
    parser._negative_number_matcher = re.compile(r"-[^a-zA-Z-]")


def _speed(text: str) -> float:
    try:
        speed = float(text.lower().removesuffix("x"))
    except ValueError:
        speed = 0
    if not 0.1 <= speed <= 100_000:
        raise ArgumentTypeError(f"{text!r} is not a speed from 0.1 to 100000, such as 10")
    return speed
