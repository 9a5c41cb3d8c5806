"""`render`."""

from argparse import Namespace
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.files import write_atomically
from chancezero.records import Record
from chancezero.rules import Variant
from chancezero.viewer.commands.inputs import check_output, refuse, typed_state
from chancezero.viewer.deals import load_record_of
from chancezero.viewer.rendering import render_gif, render_png
from chancezero.viewer.table import file_word

_WIDTHS = range(120, 1601)


def render(options: Namespace) -> None:
    record = _subject(options)
    still = options.record is None or options.move is not None
    name = options.record or Path(file_word(record.variant.name))
    out = options.out or name.with_suffix(".png" if still else ".gif")
    check_output(out, (".png",) if still else (".gif", ".png"))
    if options.record and out.resolve() == options.record.resolve():
        raise UsageError(f"{out} is the record itself. Name another file with --out.")
    if options.width is not None and options.width not in _WIDTHS:
        raise UsageError(f"--width is {options.width}. Give {_WIDTHS[0]} to {_WIDTHS[-1]} pixels.")

    if out.suffix.lower() == ".gif":
        content = render_gif(record, options.speed, options.width or 320)
    else:
        refuse(options, ["speed"], "in a PNG")
        total = len(record.actions)
        moves = total if options.move is None else options.move
        if not 0 <= moves <= total:
            raise UsageError(f"--move is {moves}, but there are {total} moves. Give 0 to {total}.")
        content = render_png(record, moves, options.width or 640)
    write_atomically(out, content)
    print(f"Wrote {out} ({len(content) / 1000:,.0f} kB).")


def _subject(options: Namespace) -> Record:
    if options.record:
        refuse(options, ["board"], "with a record")
        return load_record_of(options.record, options.game)
    if options.game is None or options.board is None:
        raise UsageError("there is nothing to draw. Name a record, or give --game and --board.")
    variant = Variant(options.game)
    return Record(variant, "", (typed_state(variant, options.board),), (), ())
