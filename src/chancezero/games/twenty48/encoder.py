"""The device encoder of 2048. features.hpp, relations.hpp and symmetry.hpp in
cpp_engine/games/2048/ say what each feature means.

A board is a row of exponents. A line's exponents are the digits of its code, by which tables give
the line after a slide, and its features.
"""

from __future__ import annotations

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from chancezero import _engine
from chancezero.arrays import Flags, Floats, States
from chancezero.nets.config import NetConfig
from chancezero.nets.encoder import Encoder, all_digits, constant, place_values

_STRIDE = 4  # a smaller board is the top left corner of the 4x4 one
_CELLS = _STRIDE**2
_EXPONENTS = 25  # that a valid state can have
_TILE_KINDS = 18  # that a net tells apart
_PAIR_KINDS = 27
_BAND_STOCKS = 16
_SIZES = 4  # of tiles, that the relations tell apart
_PARTNERS = 27  # whereabouts of an equal tile, its double and its half
_FIRST_RELATIVE, _TOP, _MOST_DOUBLINGS = 7, 15, 4  # exponents: see relative_view


def make_encoder(game: _engine.Game, net: NetConfig) -> Encoder:
    return Twenty48(game, net.name, raw=net.input == "cells")


class Twenty48(Encoder):
    def __init__(self, game: _engine.Game, net: str, *, raw: bool = False) -> None:
        super().__init__()
        self._raw = raw
        self._cell_kinds = game.cell_kinds
        self._actions = len(game.action_names)
        grid = np.arange(_CELLS).reshape(_STRIDE, _STRIDE)[: game.side, : game.side]
        self.grid = constant(grid.ravel())
        # [actions, lines, steps from the wall]: down, up, right and left
        self.lines = constant([grid.T[:, ::-1], grid.T, grid[:, ::-1], grid])
        self.places = constant(place_values(_EXPONENTS, game.side))
        slid, points, changes = _slides(game.name)
        self.slid, self.points, self.changes = constant(slid), constant(points), constant(changes)

        # The rule options show in what the engine allows with one tile in a corner.
        lone_tiles = np.zeros((_EXPONENTS, _CELLS), np.uint8)
        lone_tiles[:, 0] = range(_EXPONENTS)
        legal = game.legal_moves(lone_tiles)
        self._idle_moves = bool(legal[1].all())
        self._win_exponent = 1 + int(legal[1:].any(1).sum())

        self.canonical = _Canonical(game.side)
        self.features = _Features(
            game.side, relations=net in game.feature_sets, relative=net == "relative"
        )

    def most_moves(self, states: States) -> NDArray[np.int64]:
        """So few moves are illegal that counting them would not pay."""
        return np.full(len(states), self._actions)

    def legal(self, states: Tensor) -> Tensor:
        legal = self.changes[(states[:, self.lines] * self.places).sum(3)].any(2)
        if self._idle_moves:
            legal |= states[:, self.grid].amin(1, keepdim=True) == 0
        if self._win_exponent < _EXPONENTS:
            legal &= states.amax(1, keepdim=True) < self._win_exponent
        return legal

    def forward(self, states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.lines[actions]
        codes = (states.gather(1, cells.flatten(1)).view_as(cells) * self.places).sum(2)
        # An image of the afterstate, which has the same canonical board.
        image = self.slid[codes].flatten(1)
        rewards = self.points[codes].sum(1)
        if self._raw:
            return states.scatter(1, cells.flatten(1), image).short(), rewards
        board = self.canonical(image).clamp(max=_TILE_KINDS - 1).long()
        return self.features(board), rewards

    def cells(self, states: Tensor) -> Tensor:
        return states[:, self.grid].clamp(max=self._cell_kinds - 1)


@cache
def _slides(name: str) -> tuple[NDArray[np.uint8], Floats, Flags]:
    """By a line's code: the line after the engine's move left, the points, and if it changed."""
    game = _engine.games[name]()
    lines = all_digits(_EXPONENTS, game.side).copy()
    afterstates, rewards, places = game.afterstates(
        np.pad(lines, [(0, 0), (0, _CELLS - game.side)])
    )
    codes, actions = np.divmod(places, len(game.action_names))
    left = actions == game.action_names.index("left")
    codes = codes[left]
    points, changes = np.zeros(len(lines), np.float32), np.zeros(len(lines), bool)
    lines[codes], points[codes], changes[codes] = afterstates[left, : game.side], rewards[left], 1
    return lines, points, changes


class _Canonical(nn.Module):
    """Of a board's eight images, that whose centre of mass lies furthest up, then furthest left,
    and then that whose cells sort last."""

    def __init__(self, side: int) -> None:
        super().__init__()
        grid = np.arange(side**2).reshape(side, side)
        images = [np.rot90(each, turns).ravel() for each in (grid, grid.T) for turns in range(4)]
        up, left = side - 1 - 2 * np.indices((side, side)).reshape(2, -1)
        # [images, cells]. A board's mass to the left stays within 2^30 either way.
        self.levers = constant(((up << 31) + left)[np.argsort(images)])
        # As two little-endian int64, an image sorts by its cells. A small one repeats some.
        byte_of_cell = np.arange(_CELLS) ^ 7
        self.sources = constant(np.array(images)[:, byte_of_cell % side**2])
        self.byte_of_cell = constant(byte_of_cell[: side**2])

    def forward(self, boards: Tensor) -> Tensor:
        keys = (self.levers * (1 << boards.long())[:, None]).sum(2)
        images = boards.index_select(1, self.sources.flatten()).view(-1, *self.sources.shape)
        best = keys.amax(1, keepdim=True)
        halves = []
        for half in images.view(torch.int64).unbind(2):
            keys = half.masked_fill(keys < best, -1)
            best = keys.amax(1, keepdim=True)
            halves.append(best)
        return torch.cat(halves, 1).view(torch.uint8)[:, self.byte_of_cell]


class _Features(nn.Module):
    """The cells, each row and column in turn, the bands of tiles, the count of empty cells, and
    if `relative`, each tile relative to the largest."""

    def __init__(self, side: int, *, relations: bool, relative: bool) -> None:
        super().__init__()
        self._relative = relative
        grid = np.arange(side**2).reshape(side, side)
        self.lines = constant(np.stack([grid, grid.T], 1).reshape(-1, side))
        self.places = constant(place_values(_TILE_KINDS, side))
        line_features, shapes = _line_features(side, relations)
        self.line_features = constant(line_features)

        self.related = _RelatedCells(side) if relations else None
        self._bands = 6 if relations else 5
        self.bits = constant(1 << grid.ravel())
        self.counts = constant(all_digits(2, grid.size).sum(1, np.int64))  # by set of cells
        # By how many a band has of its smaller tile, and of its larger one.
        stock = np.array([0, 4, 5]).take(range(grid.size + 1), mode="clip")
        self.stocks = constant((stock[:, None] + 2 * stock).astype(np.int16))

        sizes = [2 + _SIZES * _PARTNERS if relations else _TILE_KINDS] * grid.size
        sizes += [*[_PAIR_KINDS] * (side - 1), shapes] * 2 * side + [_BAND_STOCKS] * self._bands
        sizes += [grid.size + 1] + [_TILE_KINDS] * grid.size * relative
        self.first_rows = constant(np.cumsum([0, *sizes[:-1]], dtype=np.int16))

    def forward(self, boards: Tensor) -> Tensor:
        # For each exponent and one more, a bit for each cell that holds it.
        holders = boards.new_zeros(boards.shape[0], _TILE_KINDS + 1)
        holders.scatter_add_(1, boards, self.bits.expand_as(boards))
        counts = self.counts[holders]
        bands = counts[:, 4 : 4 + 2 * self._bands]  # from the tile 16
        parts = [
            boards.short() if self.related is None else self.related(boards, holders),
            self.line_features[(boards[:, self.lines] * self.places).sum(2)].flatten(1),
            self.stocks[bands[:, ::2], bands[:, 1::2]],
            counts[:, :1].short(),
        ]
        if self._relative:
            doublings = (_TOP - boards.amax(1, keepdim=True)).clamp(0, _MOST_DOUBLINGS)
            parts.append((boards + doublings * (boards >= _FIRST_RELATIVE)).short())
        return torch.cat(parts, 1) + self.first_rows


@cache
def _line_features(side: int, relations: bool) -> tuple[NDArray[np.int16], int]:
    """By a line's code: the kind of each pair of neighbours, then the line's shape. And how many
    shapes there are."""
    lines = all_digits(_TILE_KINDS, side).astype(np.int16)
    first, second = lines[:, :-1], lines[:, 1:]
    pairs = np.select(
        [np.maximum(first, second) < 4, first == 0, second == 0],
        [4 * first + second, 16, 17],
        22 + (first - second).clip(-4, 4),
    )
    previous = np.full_like(lines, _TILE_KINDS)  # the nearest tile before each cell
    for step in range(1, side):
        previous[:, step] = np.where(lines[:, step - 1], lines[:, step - 1], previous[:, step - 1])
    if relations:
        trends = (lines > 0) * (2 + np.sign(lines - previous))
        possible, shapes = np.unique(trends @ place_values(4, side), return_inverse=True)
        count = len(possible)
    else:
        shapes = (lines > 0) @ (2 << np.arange(side)) + (lines == previous).any(1)
        count = 2 << side
    return np.column_stack([pairs, shapes]).astype(np.int16), count


class _RelatedCells(nn.Module):
    """Each cell's kind for the `relations` net: its tile's size, and where its partners are."""

    def __init__(self, side: int) -> None:
        super().__init__()
        tiles, cells = np.arange(_TILE_KINDS)[:, None], np.arange(side**2)
        self.partners = constant((tiles + np.array([0, 1, -1])).clip(min=0))
        self.cells = constant(cells[:, None])
        self.whereabouts = constant(_whereabouts(side))
        self.places = constant(place_values(3, 3))
        kinds = 2 + (tiles // 2 - 1).clip(max=_SIZES - 1) * _PARTNERS + np.arange(_PARTNERS)
        self.kinds = constant(np.where(tiles < 2, tiles, kinds).astype(np.int16))

    def forward(self, boards: Tensor, holders: Tensor) -> Tensor:
        partners = self.partners[boards]
        holding = holders.gather(1, partners.flatten(1)).view_as(partners)
        return self.kinds[boards, (self.whereabouts[self.cells, holding] * self.places).sum(2)]


@cache
def _whereabouts(side: int) -> NDArray[np.uint8]:
    """[cell, set of cells]: 0 if the set has no other cell, 1 if it has a neighbour, else 2."""
    places = np.indices((side, side)).reshape(2, -1, 1)
    steps = np.abs(places - places.swapaxes(1, 2)).sum(0)
    bits, sets = 1 << np.arange(side**2), np.arange(1 << side**2)
    others, neighbours = ((cells @ bits)[:, None] & sets != 0 for cells in (steps > 0, steps == 1))
    return np.asarray(2 * others - neighbours, np.uint8)
