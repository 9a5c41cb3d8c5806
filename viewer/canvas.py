"""Smooth shapes and text on a Pillow image, placed in units that do not depend on its size."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageColor, ImageDraw, ImageFont

Point: TypeAlias = tuple[float, float]
Font: TypeAlias = ImageFont.FreeTypeFont | ImageFont.ImageFont

OVERSAMPLING = 4  # Pillow's shapes have hard edges, so they are drawn larger and reduced
_FEW_SHADES = [85 * round(level / 85) for level in range(256)]


class Canvas:
    def __init__(self, image: Image.Image, scale: float, *, few_shades: bool = False) -> None:
        """`scale` is in pixels a unit. Edges of `few_shades` make a much smaller GIF."""
        self.image = image
        self.scale = scale
        self.few_shades = few_shades

    def copy(self) -> Canvas:
        return Canvas(self.image.copy(), self.scale, few_shades=self.few_shades)

    def pixels(self, units: float) -> int:
        return round(units * self.scale)

    def box(self, corner: Point, size: Point, colour: str, radius: float = 0) -> None:
        mask = rounded_mask(self.pixels(size[0]), self.pixels(size[1]), radius * self.scale)
        self._stamp(mask, self.pixels(corner[0]), self.pixels(corner[1]), colour)

    def text(
        self,
        place: Point,
        text: str,
        size: float,
        colour: str,
        anchor: str = "mm",
        *,
        bold: bool = False,
    ) -> None:
        """`anchor` is Pillow's, but a vertical `m` is the middle of a digit."""
        typeface = font(size * self.scale, bold)
        baseline = place[1] + (0.365 * size if anchor[1] == "m" else 0)
        left, top, right, bottom = typeface.getbbox(text, anchor=anchor[0] + "s")
        mask = Image.new("L", (ceil(right - left), ceil(bottom - top)))
        ImageDraw.Draw(mask).text((-left, -top), text, 255, typeface, anchor[0] + "s")
        self._stamp(
            mask, self.pixels(place[0]) + int(left), self.pixels(baseline) + int(top), colour
        )

    def width_of(self, text: str, size: float, *, bold: bool = False) -> float:
        return font(size * self.scale, bold).getlength(text) / self.scale

    def shortened(self, text: str, size: float, width: float) -> str:
        while len(text) > 1 and self.width_of(text, size) > width:
            text = text[:-2] + "\u2026"
        return text

    def _stamp(self, mask: Image.Image, x: int, y: int, colour: str) -> None:
        if mask.width and mask.height:
            self.image.paste(colour, (x, y), mask.point(_FEW_SHADES) if self.few_shades else mask)


def mixed(colour: str, other: str, share: float) -> str:
    """With that share of the other."""
    pairs = zip(ImageColor.getrgb(colour), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(a + share * (b - a)):02x}" for a, b in pairs)


@cache
def font(pixels: float, bold: bool) -> Font:
    """DejaVu Sans, which comes with matplotlib. Finding that is far quicker than importing it."""
    spec = find_spec("matplotlib")
    folder = Path((spec and spec.origin) or ".").with_name("mpl-data") / "fonts" / "ttf"
    try:
        return ImageFont.truetype(folder / f"DejaVuSans{'-Bold' * bold}.ttf", pixels)
    except OSError:
        return ImageFont.load_default(pixels)


@cache
def rounded_mask(width: int, height: int, radius: float) -> Image.Image:
    if not width or not height:
        return Image.new("L", (0, 0))
    mask = Image.new("L", (OVERSAMPLING * width, OVERSAMPLING * height))
    corners = (0, 0, mask.width - 1, mask.height - 1)
    ImageDraw.Draw(mask).rounded_rectangle(corners, OVERSAMPLING * radius, 255)
    return mask.reduce(OVERSAMPLING)
