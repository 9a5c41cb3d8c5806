"""Pictures into a GIF, one at a time: Pillow's own `save` would hold them all in memory."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

_UNCHANGED = 0  # the index that is transparent
_COLOURS = 255


def encode_gif(frames: Iterable[tuple[Image.Image, int]], samples: Sequence[Image.Image]) -> bytes:
    """Each frame comes with its milliseconds, and only what it changes is stored. The commonest
    colours of the `samples` are sure of a place in the palette."""
    palette, chunks = _Palette(samples), []
    shown = np.full(samples[0].size[::-1], _UNCHANGED, np.uint8)
    for image, milliseconds in frames:
        indices = palette.indices(image)
        changes = Image.fromarray(indices * (indices != shown))
        area = changes.getbbox() or (0, 0, 1, 1)
        chunks += GifImagePlugin.getdata(
            changes.crop(area), area[:2], duration=milliseconds, transparency=_UNCHANGED, disposal=1
        )
        shown = indices
    screen = Image.new("P", samples[0].size)
    screen.putpalette(palette.table())
    header, _ = GifImagePlugin.getheader(screen, info={"loop": 0})
    return b"".join([*header, *chunks, b";"])


class _Palette:
    """Exact colours while there is room, so that flat areas never flicker; then the nearest."""

    def __init__(self, samples: Sequence[Image.Image]) -> None:
        self._colours: list[int] = []
        self._index_of = np.zeros(2**24, np.uint8)  # 0 until a colour has been seen
        colours, counts = np.unique([_colours_of(each) for each in samples], return_counts=True)
        self._learn(colours[np.argsort(-counts, kind="stable")])

    def indices(self, image: Image.Image) -> NDArray[np.uint8]:
        colours = _colours_of(image)
        indices = self._index_of.take(colours)
        if not indices.all():
            self._learn(np.unique(colours[indices == 0]))
            indices = self._index_of.take(colours)
        return indices

    def table(self) -> bytes:
        table = np.zeros(1 + _COLOURS, np.uint32)
        table[1 : 1 + len(self._colours)] = self._colours
        return _channels(table).astype(np.uint8).tobytes()

    def _learn(self, colours: NDArray[np.uint32]) -> None:
        self._colours += colours[: _COLOURS - len(self._colours)].tolist()
        gaps = _channels(colours)[:, None] - _channels(np.array(self._colours, np.uint32))
        self._index_of[colours] = 1 + np.square(gaps).sum(2).argmin(1)


def _colours_of(image: Image.Image) -> NDArray[np.uint32]:
    """[height, width], as 0xBBGGRR."""
    pixels = np.frombuffer(image.tobytes("raw", "RGBX"), "<u4").reshape(image.size[::-1])
    return pixels & np.uint32(0xFFFFFF)


def _channels(colours: NDArray[np.uint32]) -> NDArray[np.int32]:
    return np.asarray(colours[:, None] >> np.array([0, 8, 16]) & 255, np.int32)
