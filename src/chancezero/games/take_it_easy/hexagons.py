"""A board of Take It Easy: where its spaces and its lines lie. Internal."""

# Each space's column from -2 to 2, and its row in half heights from -4 to 4.
PLACES = [
    (column, row) for column in range(-2, 3) for row in range(abs(column) - 4, 5 - abs(column), 2)
]
# The spaces as they are read off a drawing, row by row from the top.
ROWS = [[space for space, place in enumerate(PLACES) if place[1] == row] for row in range(-4, 5)]


def _lines(keys: list[int]) -> list[tuple[int, ...]]:
    """The spaces, grouped by what stays the same along a line."""
    return [
        tuple(space for space, key in enumerate(keys) if key == line) for line in sorted(set(keys))
    ]


# [direction][line]: the spaces from one end to the other
LINES = (
    _lines([column for column, _ in PLACES]),
    _lines([row + column for column, row in PLACES]),
    _lines([row - column for column, row in PLACES]),
)
