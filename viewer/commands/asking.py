"""`hint` and `review`."""

import json
import shutil
import sys
from argparse import Namespace
from functools import partial

from chancezero.errors import UsageError
from chancezero.files import write_atomically
from chancezero.games.boards import Marks, board_at
from chancezero.searches.rollouts import MonteCarlo
from chancezero.viewer import review as reviewing
from chancezero.viewer.advice import least_points
from chancezero.viewer.commands.advisers import HINT_SECONDS, adviser_of
from chancezero.viewer.commands.inputs import check_output, typed_state
from chancezero.viewer.deals import load_record_of
from chancezero.viewer.default_agent import QUICK_SECONDS
from chancezero.viewer.reports import hint_json, hint_text, review_text


def hint(options: Namespace) -> None:
    if options.plot:
        check_output(options.plot, (".png", ".svg", ".pdf"))
        options.agent = options.agent or MonteCarlo.name
        if options.agent != MonteCarlo.name:
            raise UsageError("--plot draws the samples of monte-carlo. Use --agent monte-carlo.")
    adviser = adviser_of(options, None, HINT_SECONDS)
    if (options.score or 0) < least_points(adviser.variant):
        raise UsageError(f"--score is {options.score}. Give the points made so far, 0 or more.")
    state = typed_state(adviser.variant, options.board)
    board, position = board_at(adviser.game, state), adviser.game.format_state(state)
    score = board.points if options.score is None else options.score
    advice = adviser.advise(state, score or 0, seed=options.seed)

    if options.json:
        print(json.dumps(hint_json(advice, adviser, position, score or 0)))
    elif sys.stdout.isatty():
        from rich.text import Text

        from chancezero.viewer.layout import fitted_board
        from chancezero.viewer.screen import show

        hand = [Text.assemble("in hand ", *board.hand())] * bool(board.hand())
        show([*fitted_board(board, Marks(advice.best), *shutil.get_terminal_size()), *hand, Text()])
        print(*hint_text(advice, adviser, score), sep="\n")
    else:
        print(*hint_text(advice, adviser, score), "", *board.plain(), sep="\n")
    if options.plot:
        from chancezero.viewer.plots import plot_samples

        measure = "points to come" if advice.points else "sum of the tiles at the end"
        content = plot_samples(advice, position, measure, options.plot.suffix[1:].lower())
        write_atomically(options.plot, content)
        print(f"Wrote {options.plot}.", file=sys.stderr)


def review(options: Namespace) -> None:
    from rich.console import Console
    from rich.progress import Progress

    if options.top < 0:
        raise UsageError(f"--top is {options.top}. Give the number of mistakes to list.")
    record = load_record_of(options.record, options.game)
    adviser = adviser_of(options, record, QUICK_SECONDS)
    adviser.warm_up()
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with bar:
        result = reviewing.review(record, adviser, partial(bar.track, description="reviewing"))
    if options.json:
        print(json.dumps({**result.to_json(options.top), "reviewer": adviser.name}))
    else:
        print(*review_text(result, adviser, options.top), sep="\n")
