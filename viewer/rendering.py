"""A record as a GIF, and one of its positions as a PNG: the score, the board and the player."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from io import BytesIO
from math import ceil, floor
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from chancezero.games.boards import (
    ACCENT,
    BACKGROUND,
    EMPTY,
    INK,
    MUTED,
    SIDE,
    Label,
    Patch,
    Shape,
    board_at,
    box,
)
from chancezero.records import Record
from chancezero.viewer.gif import encode_gif
from chancezero.viewer.live_game import format_score

_WIDTH, _HEIGHT = 320, 388  # in the units of shapes
_LEFT, _TOP = 14, 56  # of the board, from which shapes are placed
_OVERSAMPLING = 4  # Pillow's shapes have hard edges, so they are drawn larger and reduced
_FEW_SHADES = [51 * round(level / 51) for level in range(256)]

_LONGEST_SECONDS = 40  # of a GIF whose speed is not given
_FIRST_MS, _LAST_MS = 600, 3000  # extra, on the opening and the result
_LEAST_MS = 200  # between positions, when some are left out
_SLIDE = (0.4, 0.8)  # the share of the way in each frame
_SLIDE_MS = 40
_SAMPLES = 4


def render_gif(record: Record, speed: float | None = None, width: int = 320) -> bytes:
    total, board = len(record.actions), board_at(record.game, record.states[0])
    speed = speed or max(1, ceil(total * board.move_seconds / _LONGEST_SECONDS))
    move_ms = 1000 * board.move_seconds / speed
    stride = max(1, round(_LEAST_MS / move_ms))
    shares = _SLIDE if move_ms >= _LEAST_MS and total and board.slides(record.moves[0]) else ()
    still_ms = 10 * round(stride * move_ms / 10) - len(shares) * _SLIDE_MS  # a GIF counts in 10 ms

    def frames() -> Iterator[tuple[Image.Image, int]]:
        for moves in range(0, total, stride):
            yield picture(record, moves, width), still_ms + (0 if moves else _FIRST_MS)
            yield from ((picture(record, moves, width, share), _SLIDE_MS) for share in shares)
        yield picture(record, total, width), still_ms + _LAST_MS

    samples = [picture(record, total * step // _SAMPLES, width) for step in range(_SAMPLES + 1)]
    return encode_gif(frames(), samples)


def render_png(record: Record, moves: int, width: int) -> bytes:
    picture(record, moves, width, smooth=True).save(file := BytesIO(), "PNG")
    return file.getvalue()


def picture(
    record: Record, moves: int, width: int, share: float = 0, *, smooth: bool = False
) -> Image.Image:
    """After that many moves and a `share` of the next. Edges that are not `smooth` have few shades,
    which makes a much smaller GIF."""
    board = board_at(record.game, record.states[moves])
    newest = record.moves[moves - 1] if moves else None
    lowest, *shapes = board.sliding(record.moves[moves], share) if share else board.shapes(newest)
    return _painted(
        _ground(lowest, width, smooth).copy(), [*shapes, *_captions(record, moves)], smooth
    )


@lru_cache(maxsize=1)  # the largest shape is mostly the same in every picture
def _ground(lowest: Shape, width: int, smooth: bool) -> Image.Image:
    blank = Image.new("RGB", (width, round(_HEIGHT * width / _WIDTH)), BACKGROUND)
    return _painted(blank, [lowest], smooth)


def _painted(image: Image.Image, shapes: list[Shape], smooth: bool) -> Image.Image:
    scale = image.width / _WIDTH
    for shape in shapes:
        left, top, mask = _stencil(shape, scale, smooth)
        image.paste(shape.colour, (round(_LEFT * scale) + left, round(_TOP * scale) + top), mask)
    return image


def _captions(record: Record, moves: int) -> Iterator[Shape]:
    total, player = len(record.actions), record.agent or record.variant.name
    yield Label(
        (SIDE / 2, SIDE + 25), player[:44] + "\u2026" * bool(player[44:]), 11, MUTED, bold=False
    )
    if total or record.score:  # a typed board may not tell its score
        yield Label((1, -25), format_score(record.scores[moves]), 27, INK, "l")
    if moves == total and record.finished:
        note = f"over in {total:,} moves" if total else "game over"
        yield Label((SIDE - 1, -19), note, 12, ACCENT, "r", bold=False)
    elif total:
        yield Label((SIDE - 1, -19), f"move {moves:,}", 12, MUTED, "r", bold=False)
    if total:
        yield box(0, SIDE + 9, SIDE, 3, EMPTY)
        yield box(0, SIDE + 9, SIDE * moves / total, 3, ACCENT)


@lru_cache(maxsize=1024)  # most shapes come again in the next picture
def _stencil(shape: Shape, scale: float, smooth: bool) -> tuple[int, int, Image.Image]:
    """The left and top pixel of the shape's mask, and that mask."""
    left, top, mask = _lettered(shape, scale) if isinstance(shape, Label) else _filled(shape, scale)
    return left, top, mask if smooth else mask.point(_FEW_SHADES)


def _lettered(label: Label, scale: float) -> tuple[int, int, Image.Image]:
    font, anchor = _font(max(1, label.size * scale), label.bold), label.anchor + "s"
    left, top, right, bottom = font.getbbox(label.text, anchor=anchor)
    mask = Image.new("L", (ceil(right - left) + 1, ceil(bottom - top) + 1))
    ImageDraw.Draw(mask).text((-left, -top), label.text, 255, font, anchor)
    x, baseline = label.place[0], label.place[1] + 0.365 * label.size
    return round(x * scale + left), round(baseline * scale + top), mask


def _filled(patch: Patch, scale: float) -> tuple[int, int, Image.Image]:
    axes, fine = list(zip(*patch.corners, strict=True)), _OVERSAMPLING
    left, top = (floor((min(axis) - patch.radius) * scale) for axis in axes)
    right, bottom = (ceil((max(axis) + patch.radius) * scale) + 1 for axis in axes)
    mask = Image.new("L", (fine * (right - left), fine * (bottom - top)))
    corners = [(fine * (x * scale - left), fine * (y * scale - top)) for x, y in patch.corners]
    pen, radius = ImageDraw.Draw(mask), fine * scale * patch.radius
    pen.polygon([*corners, corners[0]], 255)
    pen.line([*corners, corners[0]], 255, round(2 * radius))
    for corner in corners:
        pen.circle(corner, radius, 255)
    return left, top, mask.reduce(fine)


@cache
def _font(pixels: float, bold: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """DejaVu Sans, which comes with matplotlib. Finding that is far quicker than importing it."""
    spec = find_spec("matplotlib")
    folder = Path((spec and spec.origin) or ".").with_name("mpl-data") / "fonts" / "ttf"
    try:
        return ImageFont.truetype(folder / f"DejaVuSans{'-Bold' * bold}.ttf", pixels)
    except OSError:  # a distribution may have taken it out
        return ImageFont.load_default(pixels)
