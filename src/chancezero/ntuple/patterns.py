"""The patterns of a table: named sets, and lists of cells as people type them."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TypeAlias

from chancezero.errors import UsageError, unknown_name

Pattern: TypeAlias = list[int]  # cells, numbered row by row from 0

# Figures, drawn as rows. A set has each in every place where it fits.
_FIGURES = {"pairs": ["xx"], "triples": ["xxx", "xx/x"], "quads": ["xxxx", "xx/xx"]}
# By the board's side. Those for 4x4 are TDL2048's 4x6patt and 8x6patt.
_LISTED = {
    "4x6": {
        4: "0 1 2 3 4 5 / 4 5 6 7 8 9 / 0 1 2 4 5 6 / 4 5 6 8 9 10",
        3: "0 1 2 3 4 5 / 0 1 2 3 4 6 / 0 1 3 4 5 7 / 0 1 2 3 4 7",
    },
    "8x6": {
        4: "0 1 2 4 5 6 / 4 5 6 7 8 9 / 0 1 2 3 4 5 / 2 3 4 5 6 9 / "
        "0 1 2 5 9 10 / 3 4 5 6 7 8 / 1 3 4 5 6 7 / 0 1 4 8 9 10"
    },
}
SET_NAMES = [*_FIGURES, *_LISTED]


def default_patterns(side: int) -> str:
    return "4x6/quads" if side > 2 else "quads"


def parse_patterns(text: str, side: int) -> list[Pattern]:
    """Names, lists of cells and TDL2048's words of hexadecimal digits, with `/` or `;` between
    them."""
    patterns: list[Pattern] = []
    for group in re.split(r"[/;\n]", text):
        words = re.findall(r"[^\s,]+", group.lower())
        cells = [int(word) for word in words if re.fullmatch(r"[-+]?[0-9]{1,2}", word)]
        if not cells:
            patterns += [pattern for word in words for pattern in _named(word, side)]
        elif len(cells) < len(words):
            raise UsageError(f"{' '.join(words)!r} is not a list of cells. {_advice(side)}")
        elif mixes_separators(group):
            meant = " ".join(group.split())
            by_commas = re.match(r"[^ ,]+ ?,", meant)
            meant = re.sub(r"(?<=\d) (?=\d)" if by_commas else " ?, ?", "/", meant)
            raise UsageError(
                f"{group.strip()!r} has both commas and spaces between its cells. Put / between "
                f"two patterns, as in {meant!r}."
            )
        else:
            patterns.append(_checked(cells, side))
    if not patterns:
        raise UsageError(f"there is no pattern. {_advice(side)}")
    return patterns


def mixes_separators(text: str) -> bool:
    """Whether commas and also bare spaces part the cells of one pattern."""
    return any(
        re.search(r"\d\s*,\s*\d", group) and re.search(r"\d\s+\d", group)
        for group in re.split(r"[/;\n]", text)
    )


def spell_pattern(pattern: Pattern) -> str:
    return " ".join(map(str, pattern))


def _advice(side: int) -> str:
    return f"Cells run from 0 to {side * side - 1}, row by row; write patterns as in 0,1/0,1,2."


def _checked(pattern: Pattern, side: int) -> Pattern:
    for place, cell in enumerate(pattern):
        if not 0 <= cell < side * side:
            raise UsageError(
                f"cell {cell} of the pattern {spell_pattern(pattern)} is off the {side}x{side} "
                f"board. {_advice(side)}"
            )
        if cell in pattern[:place]:
            raise UsageError(
                f"cell {cell} is repeated in the pattern {spell_pattern(pattern)}. "
                "Name each cell once, with / between two patterns."
            )
    return pattern


def _named(name: str, side: int) -> list[Pattern]:
    if re.fullmatch(r"[0-9a-f]{3,}", name):
        return [_checked([int(digit, 16) for digit in name], side)]
    name = name.removesuffix("patt")
    if name in _FIGURES:
        # A line longer than the board is a whole row.
        figures = [figure if "/" in figure else figure[:side] for figure in _FIGURES[name]]
        return _distinct((each for figure in figures for each in _places(figure, side)), side)
    if name not in _LISTED:
        raise UsageError(f"{unknown_name('set of patterns', name, SET_NAMES)} {_advice(side)}")
    if side not in _LISTED[name]:
        raise UsageError(
            f"{name} does not fit a {side}x{side} board. Use {default_patterns(side)}."
        )
    return parse_patterns(_LISTED[name][side], side)


def _places(figure: str, side: int) -> Iterator[Pattern]:
    rows = figure.split("/")
    cells = [row * side + column for row, text in enumerate(rows) for column in range(len(text))]
    for top, left in product(range(side - len(rows) + 1), range(side - len(rows[0]) + 1)):
        yield [top * side + left + cell for cell in cells]


def _distinct(patterns: Iterable[Pattern], side: int) -> list[Pattern]:
    """Without those that a symmetry of the board makes of an earlier one."""
    seen: set[frozenset[int]] = set()
    kept = []
    for pattern in patterns:
        if frozenset(pattern) not in seen:
            kept.append(pattern)
            seen.update(_images(pattern, side))
    return kept


def _images(pattern: Pattern, side: int) -> Iterator[frozenset[int]]:
    points = [divmod(cell, side) for cell in pattern]
    for _ in range(4):
        points = [(column, side - 1 - row) for row, column in points]
        yield frozenset(row * side + column for row, column in points)
        yield frozenset(column * side + row for row, column in points)
