"""The device encoder of Take It Easy. cpp_engine/games/take_it_easy/tokens.hpp says what each
feature of a token means.

The ranks on a line's spaces are the digits of its code, by which tables give all that does not
depend on the rest of the board.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from chancezero import _engine
from chancezero.arrays import States
from chancezero.nets.config import NetConfig
from chancezero.nets.encoder import Encoder, all_digits, constant, place_values
from chancezero.nets.lines import CLAIMS

_SPACES, _LINES, _LONGEST_LINE = 19, 15, 5
_DIRECTIONS = _RANKS = 3
_NUMBERS = np.array([[1, 5, 9], [2, 6, 7], [3, 4, 8]])  # [direction, rank]
_NO_PIECE = 27
_RANK_OF = np.vstack(
    [all_digits(_RANKS, _DIRECTIONS), [_RANKS] * _DIRECTIONS]
)  # [piece, direction]
_UNSET, _DEAD, _STATES = 3, 4, 5  # a line's state is the rank that it is committed to, or these

_KINDS = _DIRECTIONS * (_UNSET + 1)
_SHAPES = 3 + 4 + 5
_CLASSES = _DIRECTIONS * _SHAPES * _RANKS
_COUNTS = 10
_FITS = 4
_SUPPLY_ROWS = 1
_STAGE_ROWS = _SUPPLY_ROWS + _CLASSES * _COUNTS
_SPARE_ROWS = _STAGE_ROWS + _CLASSES * (_SPACES + 1)
_MARKET_ROWS = _SPARE_ROWS + _KINDS * _COUNTS
_CROSSING_ROWS = _MARKET_ROWS + _KINDS * _RANKS * _COUNTS**2

_Table = NDArray[np.int64]


def make_encoder(game: _engine.Game, net: NetConfig) -> Encoder:
    return TakeItEasy(game, tokens=net.reads_tokens, raw=net.input == "cells")


class TakeItEasy(Encoder):
    def __init__(self, game: _engine.Game, *, tokens: bool, raw: bool = False) -> None:
        super().__init__()
        self._raw = raw
        lines = _lines(game.name)
        self.lines = constant(np.arange(_LINES))
        self.through = constant(lines.through)
        self.spaces = constant(lines.spaces)
        self.pieces = constant(np.arange(lines.spaces.size).reshape(_LINES, -1) * len(_RANK_OF))
        self.digits = constant(lines.digits.ravel())
        self.paid = constant(np.where(lines.open == 0, lines.points.sum(2), 0).astype(np.float32))
        self.features = _Tokens(lines) if tokens else _Ranks()

    def most_moves(self, states: States) -> NDArray[np.int64]:
        """A full board has no piece in hand, and counts 1."""
        return np.asarray(np.einsum("ij->i", (states == _NO_PIECE).view(np.uint8)), np.int64)

    def legal(self, states: Tensor) -> Tensor:
        return states[:, :_SPACES] == _NO_PIECE

    def forward(self, states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        boards, hands = torch.split(states.long(), _SPACES, 1)
        boards = boards.scatter(1, actions[:, None], hands)
        codes = self.digits[self.pieces + boards[:, self.spaces]].sum(2)
        rewards = self.paid[self.lines, codes].gather(1, self.through[actions]).sum(1)
        return boards.short() if self._raw else self.features(boards, codes), rewards


class _Lines(NamedTuple):
    through: _Table  # [space, direction]: the line there
    spaces: _Table  # [line, step]
    digits: _Table  # [line, step, piece]: what it adds to the code; 0 past the line's end
    # The rest are by [line, code].
    state: _Table  # whatever pieces are left
    open: _Table  # empty spaces
    points: _Table  # [rank]: what the line pays if it can take that rank, else 0
    first_rows: _Table  # [feature]: of the supply, the stage, the spare spaces and three markets
    crossings: _Table  # [step]: each open space as a place in [space, direction], then one past all
    links: _Table  # a bit for each line that crosses it on an open space


@cache
def _lines(name: str) -> _Lines:
    game = _engine.games[name]()
    through = game.claims(np.frombuffer(game.start(0), np.uint8)[None]).astype(np.int64) // CLAIMS
    each = [_line(line, through) for line in range(_LINES)]
    return _Lines(through, *map(np.stack, zip(*each, strict=True)))


def _line(line: int, through: _Table) -> tuple[_Table, ...]:
    """Its row in each of the tables."""
    direction = line * _DIRECTIONS // _LINES
    spaces = np.flatnonzero(through[:, direction] == line)
    length, spaces = len(spaces), np.resize(spaces, _LONGEST_LINE)
    on_line = np.arange(_LONGEST_LINE) < length
    digits = np.outer(place_values(_RANKS + 1, _LONGEST_LINE) * on_line, _RANK_OF[:, direction])

    ranks = np.arange(_RANKS)
    held = all_digits(_RANKS + 1, _LONGEST_LINE)[:, on_line]  # [code, step]
    empty, present = held == _RANKS, (held[..., None] == ranks).any(1)
    state = np.choose(present.sum(1), [_UNSET, present.argmax(1), _DEAD], mode="clip")
    takes = (state[:, None] == ranks) | (state[:, None] == _UNSET)
    points = takes * length * _NUMBERS[direction]

    kind = direction * (_UNSET + 1) + state
    shape = length * (length - 1) // 2 - 4 + empty.sum(1)
    line_class = (direction * _SHAPES + shape) * _RANKS + state % _RANKS
    first_rows = [
        _SUPPLY_ROWS + line_class * _COUNTS,
        _STAGE_ROWS + line_class * (_SPACES + 1),
        _SPARE_ROWS + kind * _COUNTS,
        _MARKET_ROWS + (kind[:, None] * _RANKS + ranks) * _COUNTS**2,
    ]

    crossings = np.full((len(held), _LONGEST_LINE), through.size)
    crossings[:, on_line] = np.where(empty, spaces[on_line] * _DIRECTIONS + direction, through.size)
    links = empty @ ((1 << through[spaces[on_line]]).sum(1) - (1 << line))
    by_code = state, empty.sum(1), points, np.column_stack(first_rows), np.sort(crossings), links
    return spaces, digits, *by_code


class _Ranks(nn.Module):
    """One-hot [spaces, directions, ranks], and after those the blanks of the empty spaces."""

    def __init__(self) -> None:
        super().__init__()
        places = np.arange(_SPACES * _DIRECTIONS).reshape(_SPACES, 1, _DIRECTIONS)
        rows = np.where(
            _RANK_OF < _RANKS, places * _RANKS + _RANK_OF, places.size * _RANKS + places
        )
        self.rows = constant(rows.astype(np.int16))  # [space, piece, direction]
        self.spaces = constant(np.arange(_SPACES))

    def forward(self, boards: Tensor, codes: Tensor) -> Tensor:
        return self.rows[self.spaces, boards].flatten(1)


class _Tokens(nn.Module):
    """Three lines' states, one for each direction, are the digits of a meeting's code."""

    def __init__(self, lines: _Lines) -> None:
        super().__init__()
        self.lines = constant(np.arange(_LINES))
        self.directions = constant(np.arange(_LINES) * _DIRECTIONS // _LINES)
        self.through = constant(lines.through)
        self.facts = constant(np.dstack(lines[3:]))
        self.places = constant(place_values(_STATES, _DIRECTIONS))

        meetings = all_digits(_STATES, _DIRECTIONS).astype(np.int64)
        suits = ((_RANK_OF[:, None] == meetings) | (meetings >= _UNSET)).all(2)
        suits[_NO_PIECE] = False
        self.suits = constant(suits.astype(np.float32))  # [piece, meeting]
        # [direction, rank]: the meeting that asks for that rank, and for nothing else
        places = place_values(_STATES, _DIRECTIONS)
        self.alone = constant(_DEAD * places.sum() + np.outer(places, np.arange(_RANKS) - _DEAD))

        # [meeting, direction]: the first row of that line's feature for the space
        second, third = np.roll(meetings, -1, 1), np.roll(meetings, -2, 1)
        kinds = np.arange(_DIRECTIONS) * (_UNSET + 1) + meetings
        self.crossing_rows = constant(
            _CROSSING_ROWS + ((kinds * _STATES + second) * _STATES + third) * _FITS
        )

    def forward(self, boards: Tensor, codes: Tensor) -> Tensor:
        facts = self.facts[self.lines, codes]
        state, open_spaces, links = facts[..., 0], facts[..., 1], facts[..., -1]
        points, first_rows, crossings = torch.split(facts[..., 2:-1], [_RANKS, 6, _LONGEST_LINE], 2)

        left = self.suits.new_ones(boards.shape[0], len(self.suits)).scatter_(1, boards, 0)
        suited = left @ self.suits  # counts this small are exact in every float format
        supplies = suited[:, self.alone].long()[:, self.directions]  # [boards, lines, ranks]
        supply = (supplies * points.sign()).amax(2)
        live = (open_spaces > 0) & (supply >= open_spaces)
        state = state.where(live, _DEAD)

        by_direction = (boards.shape[0], _DIRECTIONS, -1)
        demands = boards.new_zeros(boards.shape[0], _DIRECTIONS, _STATES)
        demands.scatter_add_(2, state.view(by_direction), open_spaces.reshape(by_direction))
        markets = demands[:, self.directions, :_RANKS].clamp(max=_COUNTS - 1) + _COUNTS * supplies

        empty = boards == _NO_PIECE
        meetings = (state[:, self.through] * self.places).sum(2)
        spare = (empty & (meetings == len(self.crossing_rows) - 1)).sum(1).clamp(max=_COUNTS - 1)
        whole_board = torch.stack([empty.sum(1), spare], 1)[:, None].expand(-1, _LINES, -1)
        fits = suited.gather(1, meetings).long().clamp(max=_FITS - 1)
        of_spaces = (self.crossing_rows[meetings] + fits[..., None]).flatten(1)

        tokens = [
            first_rows + torch.cat([supply[..., None], whole_board, markets], 2),
            functional.pad(of_spaces, (0, 1)).gather(1, crossings.flatten(1)).view_as(crossings),
            points * (supplies >= open_spaces[..., None]),
            (links & (live.long() << self.lines).sum(1, keepdim=True))[..., None],
        ]
        return (torch.cat(tokens, 2).short() * live[..., None]).flatten(1)
