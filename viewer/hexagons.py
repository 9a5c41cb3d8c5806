"""How a board of Take It Easy is drawn: its colours and its measures."""

from math import sqrt

from chancezero.games.take_it_easy.hexagons import PLACES

EMPTY = "#3a4259"
PIECE = "#11141d"
NUMBER_COLOURS = {
    1: "#aab2c5",
    2: "#ffb3cf",
    3: "#e870d8",
    4: "#58b7ff",
    5: "#27cdbb",
    6: "#ff6363",
    7: "#8fdb4f",
    8: "#ff9f38",
    9: "#ffe14a",
}
ANGLES = (90, -30, 30)  # of each direction, in degrees from the x axis, with y down

# Of hexagons with a flat top and a radius of 1. The board is 8 wide and 5 * sqrt(3) high.
CENTRES = [(1.5 * column, sqrt(3) / 2 * row) for column, row in PLACES]
