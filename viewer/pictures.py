"""A position as a picture: the score above, the board, and the player below."""

from __future__ import annotations

import textwrap
from math import cos, radians, sin, sqrt

from PIL import Image, ImageDraw

from chancezero.games.take_it_easy.hexagons import LINES, Hexagons, Piece, points_on
from chancezero.records import Record
from chancezero.viewer.boards import ACCENT, BACKGROUND, INK, MUTED, board_of
from chancezero.viewer.canvas import OVERSAMPLING, Canvas, Point, font, mixed, rounded_mask
from chancezero.viewer.hexagons import (
    ANGLES,
    CENTRES,
    EMPTY,
    NUMBER_COLOURS,
    PIECE,
)
from chancezero.viewer.squares import BOARD, Squares, tile_colours

# In the canvas's units.
_WIDTH, _HEIGHT = 320, 388
_MARGIN = 14
_TOP = 56  # of the board
_SIDE = _WIDTH - 2 * _MARGIN
_GAP = 8  # between tiles
_CORNER = 7  # the radius of a tile's
_RADIUS = 30.5  # of a hexagon


class Painter:
    """Of the positions of one record."""

    def __init__(self, record: Record, width: int, *, few_shades: bool = False) -> None:
        self._record = record
        self._tiles: dict[int, Image.Image] = {}
        scale = width / _WIDTH
        image = Image.new("RGB", (width, round(_HEIGHT * scale)), BACKGROUND)
        self._blank = canvas = Canvas(image, scale, few_shades=few_shades)
        player = canvas.shortened(record.agent or record.variant.name, 11, _SIDE)
        canvas.text((_WIDTH / 2, _HEIGHT - 15), player, 11, MUTED)
        if record.actions:
            canvas.box((_MARGIN, _TOP + _SIDE + 9), (_SIDE, 3), EMPTY)
        board = board_of(record.variant.name, record.position(0))
        if not isinstance(board, Hexagons):
            canvas.box((_MARGIN, _TOP), (_SIDE, _SIDE), BOARD, 12)
        self.slides = isinstance(board, Squares)
        if isinstance(board, Squares):
            self._side = board.side
            self._tile_size = (_SIDE - _GAP) / board.side - _GAP
            # A tile's edge is already blended with the board, so it is pasted whole.
            pixels = canvas.pixels(self._tile_size)
            self._outline = rounded_mask(pixels, pixels, _CORNER * scale).point(
                [0] + [255] * 255, "1"
            )
            for cell in range(board.side**2):
                self._put_tile(canvas, 0, self._corner(cell))

    def position(self, moves: int) -> Image.Image:
        """After that many."""
        canvas, text = self._headed(moves), self._record.position(moves)
        board = board_of(self._record.variant.name, text)
        if isinstance(board, Squares):
            for cell, tile in enumerate(board.tiles):
                if tile:
                    self._put_tile(canvas, tile, self._corner(cell))
        elif isinstance(board, Hexagons):
            _draw_hexagons(canvas, board, self._record.actions[moves - 1] if moves else None)
        else:
            _draw_text(canvas, text)
        return canvas.image

    def sliding(self, moves: int, share: float) -> Image.Image:
        """That share of the way through the next move. Only if the game `slides`."""
        canvas, board = self._headed(moves), Squares.parse(self._record.position(moves))
        for start, end in board.slides(str(self._record.moves[moves])):
            (x, y), (to_x, to_y) = self._corner(start), self._corner(end)
            place = (x + share * (to_x - x), y + share * (to_y - y))
            self._put_tile(canvas, board.tiles[start], place)
        return canvas.image

    def _headed(self, moves: int) -> Canvas:
        canvas, record, total = self._blank.copy(), self._record, len(self._record.actions)
        # A typed board of 2048 does not tell its score.
        if total or points_on(record.variant.name, record.position(0)) is not None:
            score = record.scores[moves]
            canvas.text((_MARGIN + 1, 41), f"{score:,.0f}", 27, INK, "ls", bold=True)
        if moves == total and record.finished:
            note = f"over in {total:,} moves" if total else "game over"
            canvas.text((_WIDTH - _MARGIN - 1, 41), note, 12, ACCENT, "rs")
        elif total:
            canvas.text((_WIDTH - _MARGIN - 1, 41), f"move {moves:,}", 12, MUTED, "rs")
        if total:
            canvas.box((_MARGIN, _TOP + _SIDE + 9), (_SIDE * moves / total, 3), ACCENT)
        return canvas

    def _corner(self, cell: int) -> Point:
        row, column = divmod(cell, self._side)
        step = self._tile_size + _GAP
        return _MARGIN + _GAP + column * step, _TOP + _GAP + row * step

    def _put_tile(self, canvas: Canvas, tile: int, corner: Point) -> None:
        if tile not in self._tiles:
            size, (fill, ink) = self._tile_size, tile_colours(tile)
            image = Image.new("RGB", (canvas.pixels(size),) * 2, BOARD)
            drawn = Canvas(image, canvas.scale, few_shades=canvas.few_shades)
            drawn.box((0, 0), (size, size), fill, _CORNER)
            if tile:
                height = size * min(0.42, 1.14 / len(str(tile)))
                drawn.text((size / 2, size / 2), str(tile), height, ink, bold=True)
            self._tiles[tile] = image
        place = canvas.pixels(corner[0]), canvas.pixels(corner[1])
        canvas.image.paste(self._tiles[tile], place, self._outline)


def _draw_text(canvas: Canvas, text: str) -> None:
    lines = [line for row in text.split("/") for line in textwrap.wrap(row, 32)]
    widest = max((canvas.width_of(line, 30, bold=True) for line in lines), default=1)
    size = max(1, min(30, 30 * (_SIDE - 30) // widest, (_SIDE - 30) // (1.5 * len(lines) or 1)))
    for number, line in enumerate(lines):
        y = _TOP + _SIDE / 2 + 1.5 * size * (number - (len(lines) - 1) / 2)
        canvas.text((_WIDTH / 2, y), line, size, INK, bold=True)


def _draw_hexagons(canvas: Canvas, board: Hexagons, newest: int | None) -> None:
    top, height = canvas.pixels(_TOP - 8), canvas.pixels(_SIDE + 14)
    layer = Image.new("RGB", (OVERSAMPLING * canvas.image.width, OVERSAMPLING * height), BACKGROUND)
    pen = _HexagonPen(layer, OVERSAMPLING * canvas.scale * _RADIUS)
    broken = board.broken()
    for space, (piece, centre) in enumerate(zip(board.pieces, CENTRES, strict=True)):
        if piece:
            dull = [(space, direction) in broken for direction in range(3)]
            pen.piece(centre, piece, dull, INK if space == newest and board.hand else EMPTY)
        else:
            pen.hexagon(centre, 0.95, EMPTY)
            pen.text(centre, str(space), 0.42, MUTED)
    for line, number in board.paid():
        # Each direction's points stand on a side of their own.
        end, neighbour = (line[-1], line[-2]) if line in LINES[2] else line[:2]
        (x, y), (next_x, next_y) = CENTRES[end], CENTRES[neighbour]
        beyond = (x - 0.69 * (next_x - x), y - 0.69 * (next_y - y))
        pen.text(beyond, str(len(line) * number), 0.38, NUMBER_COLOURS[number])
    if board.hand:
        pen.piece((3.9, -3.85), board.hand, [False] * 3, ACCENT)
    canvas.image.paste(layer.reduce(OVERSAMPLING), (0, top))


class _HexagonPen:
    """Measures in the radius of a hexagon, from the middle of the board."""

    def __init__(self, image: Image.Image, radius: float) -> None:
        self._draw = ImageDraw.Draw(image)
        self._radius = radius
        self._origin = image.width / 2, image.height / 2 + 0.12 * radius

    def piece(self, centre: Point, piece: Piece, dull: list[bool], rim: str) -> None:
        """A `dull` stripe is on a line that cannot pay."""
        self.hexagon(centre, 0.97, rim)
        self.hexagon(centre, 0.91, PIECE)
        order = sorted(range(3), key=lambda direction: (not dull[direction], piece[direction]))
        colours = [
            mixed(NUMBER_COLOURS[number], PIECE, 0.72 * faded)
            for number, faded in zip(piece, dull, strict=True)
        ]
        for direction in order:
            reach = sqrt(3) / 2 * (0.91 if dull[direction] else 1.01)
            ends = [self._at(centre, ANGLES[direction] + turn, reach) for turn in (0, 180)]
            self._draw.line(ends, colours[direction], round(0.2 * self._radius))
        for direction, angle in enumerate((-90, 150, 30)):
            place = self._at(centre, angle, 0.49)
            self._draw.circle(place, 0.27 * self._radius, colours[direction])
            self._text(place, str(piece[direction]), 0.4, MUTED if dull[direction] else PIECE)

    def hexagon(self, centre: Point, size: float, colour: str) -> None:
        self._draw.polygon([self._at(centre, 60 * corner, size) for corner in range(6)], colour)

    def text(self, centre: Point, text: str, size: float, colour: str) -> None:
        self._text(self._at(centre, 0, 0), text, size, colour)

    def _text(self, pixel: Point, text: str, size: float, colour: str) -> None:
        size *= self._radius
        self._draw.text((pixel[0], pixel[1] + 0.365 * size), text, colour, font(size, True), "ms")

    def _at(self, centre: Point, degrees: float, distance: float) -> Point:
        x = centre[0] + distance * cos(radians(degrees))
        y = centre[1] + distance * sin(radians(degrees))
        return self._origin[0] + self._radius * x, self._origin[1] + self._radius * y
