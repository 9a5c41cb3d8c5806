"""Positions as people type and paste them. Internal.

A text is brought to rows of cells by a few rules, and the engine judges those. A rule drops only
what cannot be a cell, so a text that it does not suit has the wrong number of them, and is refused.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chancezero import _engine

# What terminals, word processors and programming languages add, undone in this order.
_MENDS = [
    (r"\x1b\[[\d;]*m|[\ufeff\u200b]|^ *(```|~~~)[a-z]*$|`|\*\*(?=\d)|(?<=\d)\*\*|^>+ ", ""),
    (r"\r\n?|(\\r)?\\n", "\n"),
    (r"\\t", "\t"),
    (r"[\u2010-\u2015\u2212]", "-"),
    (r"[\u2502\u2503\u2551]", "|"),
    (r"[\u2500-\u257f]", "--"),
    (r"\b[a-z][\w.]*\(([\d.]+)\)", r"\1"),  # np.int64(2)
    (r"\b[a-z][\w.]*(?=\(\s*\[)|(?<=\]),\s*[a-z_]+=[^()]*(?=\))", ""),  # array(..., dtype=int)
    (r"[({]", "["),
    (r"[)}]", "]"),
    (r"""\b(none|null|nan|x)\b|""|''|[\u00b7\u2022\u25a1*]""", "."),
    (r"""["'\u2018\u2019\u201c\u201d]""", ""),
]
TOKEN = re.compile(r"[^\s,;/|\[\]]+")
_WORD = re.compile(r"[^\W\d_]{2}")
_LABEL = re.compile(r"^[^\w\[]*[^\W\d_].*[:=]")  # as in `board =` and `Row 1:`
RULE = re.compile(r"(?=.*(--|==|__|\+-|:-|-:))[\s|+:=_#-]+")


@dataclass(frozen=True)
class Board:
    """What differs between games."""

    cells: int
    read: Callable[[_engine.Game, str], bytes]  # of a text that has been mended
    cell: str  # a pattern for one, in JSON
    in_order: Callable[[list[Any]], list[Any]] = list  # the cells of a list in JSON


def read_pasted(game: _engine.Game, board: Board, text: str) -> bytes:
    # NFKC would also read the superscript of a power as one more digit.
    text = "".join(
        each if each.isdigit() and not each.isdecimal() else _plain(each) for each in text
    )
    with suppress(json.JSONDecodeError, RecursionError):
        braced = text[text.find("{") : text.rfind("}") + 1].replace("'", '"')  # or Python's
        content = json.loads(re.sub("None|True|False", "null", braced) or text)
        if isinstance(content, dict):
            return _only_board_in(game, board, content)
        if isinstance(content, list):
            text = json.dumps(content, ensure_ascii=False)
    for pattern, replacement in _MENDS:
        text = re.sub(pattern, replacement, text, flags=re.I | re.M)
    return board.read(game, quotable(text))


def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character)


def quotable(text: str) -> str:
    """The engine takes UTF-8, and quotes what it cannot read."""
    return "".join(each if each.isprintable() or each in "\t\r\n" else "?" for each in text)


def _only_board_in(game: _engine.Game, board: Board, content: dict[str, Any]) -> bytes:
    if {"start", "moves"} <= content.keys():
        raise ValueError("it looks like a whole game. Review it, or give one of its boards.")
    states, problem = set(), "the JSON has no board. Give a list of its rows."
    for text in sorted(_texts_in(content, board), key=len):
        try:
            states.add(read_pasted(game, board, text))
        except ValueError as error:
            found = re.findall(r"\d[\d.-]*|null|\.", re.sub(board.cell, "0", text))
            if abs(len(found) - board.cells) <= board.cells // 4:
                raise  # a faulty board, which no other stands for
            problem = str(error)
    if len(states) > 1:
        raise ValueError("the JSON holds several boards. Give only one.")
    if not states:
        raise ValueError(problem)
    return states.pop()


def _texts_in(content: dict[str, Any], board: Board) -> Iterator[str]:
    hand = f" | {content['hand']}" if content.get("hand") else ""
    for key, value in content.items():
        if key.lower().startswith("col"):  # as rows, they would give the board's mirror image
            continue
        if isinstance(value, dict):
            yield from _texts_in(value, board)
        elif isinstance(value, str):
            yield value + hand
        elif isinstance(value, list):
            yield json.dumps(board.in_order(value)) + hand


def board_lines(text: str, width: int) -> list[str]:
    """Without titles and labels. In a list it is the brackets that end a row."""
    lines = []
    for line in text.split("\n"):
        rest = _LABEL.sub("", line)
        if not _WORD.search(rest) and ("[" in rest or len(TOKEN.findall(rest)) >= width):
            line = rest
        tokens = TOKEN.findall(line)
        words = sum(bool(_WORD.search(each)) for each in tokens)
        if words and len(tokens) > 1 and len(tokens) - words < 3 * words:
            continue
        if not (words == len(tokens) == 1 and re.fullmatch(r"\D+", tokens[0])):
            lines.append(line)
    text = "\n".join(lines)
    if re.search(r"\[[^\[\]]*[,.\w][\s,]+[^\s\]]", text):  # not just a frame around each cell
        text = re.sub(r"[\s,]*\][\s,;\]]*", "\n", re.sub(r"\[[^\]]*", _on_one_line, text))
    return re.sub(r"\[ *\]", " . ", text).replace("[", " ").replace("]", " ").split("\n")


def _on_one_line(found: re.Match[str]) -> str:
    return " ".join(found[0].replace("[", " ").split())
