"""Take It Easy logs as polarbart/TakeItEasyAI writes them: a line `space, [vertical, rising,
falling]` for each move. Internal."""

import re
from typing import Any

from chancezero.errors import UsageError

_MOVES = 19
_LINE = re.compile(
    r'"?(\d{1,9})[\s,;:"]+[\[(]?\s*' + r"[\s,;-]+".join([r"(\d+)"] * 3) + r'[\s\]),;"]*'
)


def is_tie_log(text: str) -> bool:
    return re.match(r'\s*"?\d', text) is not None


def read_tie_log(text: str) -> dict[str, Any]:
    """As the keys of a record, which are still to be checked against the rules."""
    spaces, pieces = [], []
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",; \t")]
    for number, line in lines:
        if found := _LINE.fullmatch(line):
            spaces.append(int(found[1]))
            pieces.append("-".join(found.groups()[1:]))
        elif number != lines[-1][0] or len(lines) > _MOVES or not _is_cut(line):
            raise UsageError(
                f"line {number} is no move: {line[:40]!r}. "
                "Write the space and then the piece, as in `13, [1, 2, 8]`."
            )
    if len(spaces) < _MOVES:
        raise UsageError(
            f"the log is truncated: it has {len(spaces)} of a game's {_MOVES} moves. "
            "Get a complete copy."
        )
    start = f"{'. ' * _MOVES}| {pieces[0]}"
    draws = [*pieces[1:_MOVES], *[""] * (len(spaces) - _MOVES + 1)]
    return {"game": "take-it-easy", "start": start, "moves": spaces, "draws": draws}


def _is_cut(line: str) -> bool:
    return re.fullmatch(r"[\d\s,\[]+", line) is not None
