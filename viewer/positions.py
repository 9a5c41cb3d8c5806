"""Positions as people type and paste them."""

from __future__ import annotations

import re
import unicodedata

from chancezero import _engine
from chancezero.errors import UsageError

MAX_CHARACTERS = 10_000

# The engine reads the separators, the marks for an empty cell and brackets. These bring the rest
# of what comes from a word processor, a shell or a Python prompt into that form, in this order.
_MENDS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"[\ufeff\u200b]", ""),
        (r"[\u2010-\u2015\u2212]", "-"),
        (r"\u00b7", "."),
        (r"\\[rn]", "\n"),
        (r"\\t", "\t"),
        (r"^\s*(?:(?:np|numpy|torch)\.)?(?:array|tensor)\(|,\s*dtype=[\w.]+", "["),
        (r"[({]", "["),
        (r"[)}]", "]"),
        (r"""\b(?:none|null)\b|""|''""", "."),
        (r"""["'\u2018\u2019\u201c\u201d]""", " "),
        (r"(?<=\d)\.0*(?![\d.])", ""),
    ]
]
_TRIPLE = re.compile(r"\[\s*([1-9])[\s,]+([1-9])[\s,]+([1-9])\s*\]")


def parse_position(game: _engine.Game, text: str) -> bytes:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"a position is at most {MAX_CHARACTERS:,} characters. Give only the board."
        )
    # The engine takes UTF-8, and quotes what it cannot read.
    text = "".join(
        each if each.isprintable() or each in "\t\r\n\xa0\u202f\ufeff\u200b" else "?"
        for each in text
    )
    mended = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _MENDS:
        mended = pattern.sub(replacement, mended)
    # In a game with a hand, a list of three is one piece. In one without, `|` is a table's rule.
    if "|" in game.format_state(game.start(0)):
        mended = _TRIPLE.sub(r" \1-\2-\3 ", mended)
    else:
        mended = mended.replace("|", " ")
    problem = ""
    for reading in (text, mended):  # as typed first: the mends may not suit a user's own game
        try:
            return game.parse(reading)
        except ValueError as error:
            problem = str(error)
    raise UsageError(f"not a position of {game.name}: {problem}")
