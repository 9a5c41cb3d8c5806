"""A record as a GIF, and one of its positions as a PNG."""

from collections.abc import Iterator
from io import BytesIO
from math import ceil

from PIL import Image

from chancezero.records import Record
from chancezero.viewer.boards import move_seconds
from chancezero.viewer.gif import encode_gif
from chancezero.viewer.pictures import Painter

GIF_WIDTH = 320
PNG_WIDTH = 640

_LONGEST_SECONDS = 40  # of a GIF whose speed is not given
_FIRST_MS, _LAST_MS = 600, 3000  # extra, on the opening and the result
_LEAST_MS = 200  # between positions, when some are left out
_SLIDE = (0.4, 0.8)  # the share of the way in each frame
_SLIDE_MS = 40
_SAMPLES = 4


def fitting_speed(record: Record) -> int:
    seconds = len(record.actions) * move_seconds(record.variant.name)
    return max(1, ceil(seconds / _LONGEST_SECONDS))


def render_gif(record: Record, speed: float | None = None, width: int = GIF_WIDTH) -> bytes:
    painter, total = Painter(record, width, few_shades=True), len(record.actions)
    samples = [painter.position(total * step // _SAMPLES) for step in range(_SAMPLES + 1)]
    move_ms = 1000 * move_seconds(record.variant.name) / (speed or fitting_speed(record))
    return encode_gif(_frames(painter, total, move_ms), samples)


def render_png(record: Record, moves: int, width: int = PNG_WIDTH) -> bytes:
    """The position after that many moves."""
    file = BytesIO()
    Painter(record, width).position(moves).save(file, "PNG")
    return file.getvalue()


def _frames(painter: Painter, total: int, move_ms: float) -> Iterator[tuple[Image.Image, int]]:
    stride = max(1, round(_LEAST_MS / move_ms))
    slide = _SLIDE if painter.slides and move_ms >= _LEAST_MS else ()
    still_ms = 10 * round(stride * move_ms / 10) - len(slide) * _SLIDE_MS  # a GIF counts in 10 ms
    for moves in range(0, total, stride):
        yield painter.position(moves), still_ms + (0 if moves else _FIRST_MS)
        for share in slide:
            yield painter.sliding(moves, share), _SLIDE_MS
    yield painter.position(total), still_ms + _LAST_MS
