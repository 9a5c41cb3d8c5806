"""Positions as the page draws them. It knows no rules, so a frame says all that they imply."""

from __future__ import annotations

from math import cos, radians, sin
from typing import Any, TypeAlias

from chancezero import _engine
from chancezero.games import legal_actions
from chancezero.games.take_it_easy.hexagons import LINES, Hexagons
from chancezero.records import Record
from chancezero.viewer import hexagons, squares
from chancezero.viewer.boards import Board, board_of
from chancezero.viewer.squares import Squares

Json: TypeAlias = dict[str, Any]

_LARGEST_EXPONENT = 17
_NUMBER_ENDS = (-1, -1, 1)  # of each direction's stripe: the top, the lower left, the lower right


def frames_of(record: Record, score: float | None = None) -> list[Json]:
    """One for each state. `score` is that of the first, if not what its board shows."""
    game = record.game
    before_start = 0 if score is None else score - record.scores[0]
    players = [None, *record.players]
    frames: list[Json] = []
    before: Board | None = None
    for index, state in enumerate(record.states):
        position, legal = game.format_state(state), legal_actions(game, state)
        board = _board(game, position)
        move = record.moves[index - 1] if index else None
        frames.append(
            {
                "position": position,
                "board": _contents(board),
                "score": before_start + record.scores[index],
                "legal": legal,
                "over": not legal,
                # How the frame before led to this one.
                "move": move,
                "player": players[index],
                "draw": record.draws[index - 1] if index else None,
                "slides": before.slides(str(move)) if isinstance(before, Squares) else [],
            }
        )
        before = board
    return frames


def look_of(game: _engine.Game) -> Json:
    """The geometry and the colours of the game's board."""
    start = game.start(0)
    board = _board(game, game.format_state(start))
    if isinstance(board, Squares):
        tiles = [2**exponent for exponent in range(1, _LARGEST_EXPONENT + 1)]
        return {
            "kind": "squares",
            "side": board.side,
            "board": squares.BOARD,
            "cell": squares.tile_colours(0)[0],
            "tiles": {tile: squares.tile_colours(tile) for tile in tiles},
        }
    states = [start, *(state for state, _ in game.outcomes(game.apply(start, 0)[0]))]
    return {
        "kind": "hexagons",
        "centres": hexagons.CENTRES,
        "directions": [
            (end * cos(radians(angle)), end * sin(radians(angle)))
            for angle, end in zip(hexagons.ANGLES, _NUMBER_ENDS, strict=True)
        ],
        "colours": hexagons.NUMBER_COLOURS,
        "pieces": sorted(Hexagons.parse(game.format_state(state)).hand or () for state in states),
    }


def _board(game: _engine.Game, position: str) -> Board:
    board = board_of(game.name, position)
    assert board is not None  # the menu has only games that are drawn
    return board


def _contents(board: Board) -> Json:
    if isinstance(board, Squares):
        return {"tiles": board.tiles}
    paid = [
        {
            "spaces": line,
            "direction": next(at for at, lines in enumerate(LINES) if line in lines),
            "number": number,
            "points": number * len(line),
        }
        for line, number in board.paid()
    ]
    return {"pieces": board.pieces, "hand": board.hand, "paid": paid, "broken": [*board.broken()]}
