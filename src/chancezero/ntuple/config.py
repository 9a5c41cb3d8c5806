"""The `ntuple` section of a training config."""

from dataclasses import dataclass, field

from chancezero.errors import UsageError, blaming
from chancezero.ntuple.layout import Layout, side_of
from chancezero.ntuple.patterns import SET_NAMES, default_patterns, parse_patterns
from chancezero.settings import Setting, setting

_LARGEST_TILE = 131072
_LARGEST_LOGIT = 10  # far beyond it, every chance rounds to 1
_PATTERNS = Setting(
    f"Any of {', '.join(f'`{name}`' for name in SET_NAMES)} and lists of cells, with `/` between "
    "them; null is `4x6/quads`, or `quads` on 2x2."
)


@dataclass
class TablePlay:
    """What a model file records, and an evaluation may change."""

    downgrade_from: int | None = setting(
        32768,
        "At play, a board with this tile is valued with its largest tiles halved; null is never.",
        at_least=16,
        at_most=_LARGEST_TILE,
    )

    def __post_init__(self) -> None:
        _check_tile("downgrade_from", self.downgrade_from)


@dataclass
class NtupleConfig(TablePlay):
    patterns: str | None = field(default=None, metadata={"setting": _PATTERNS, "grouped": True})
    learning_rate: list[float] | None = setting(
        None,
        "The share of an error that one update removes. Several values are a schedule; "
        "null is `1,1,1,0` with coherence and 0.1 without.",
        at_least=0,
        at_most=1,
    )
    coherence: bool = setting(
        True, "Temporal coherence: each weight lowers its own rate. It triples the memory."
    )
    restart_share: float = setting(
        0.0,
        "Share of the games that begin at a random position of an earlier one.",
        at_least=0,
        at_most=0.99,
    )
    lives: int = setting(
        0, "Times that a lost game goes on from 10 to 200 moves back.", at_least=0, at_most=1000
    )
    horizon: int | None = setting(
        None,
        "Learns the chance of surviving about this many more moves; null learns the points.",
        at_least=2,
        at_most=100_000,
    )
    all_draws: int = setting(
        0,
        "A draw with at most this many outcomes is valued whole, so its target has no luck.",
        at_least=0,
        at_most=8,
    )
    sum_bias: bool = setting(
        False,
        "Adds a weight for the sum of the tiles, which learns how hard that point of a game is.",
    )
    initial_value: float = setting(
        0.0,
        "Every board's value before training, as a logit with `horizon`; a high one is optimistic.",
        at_least=0,
        at_most=1e7,
    )
    stages: list[int] = setting(
        [],
        "Each is the sum of tiles from which a further set of weights takes over.",
        at_least=8,
        at_most=2 * _LARGEST_TILE,
    )
    relative_from: int | None = setting(
        128,
        "Patterns see this tile and larger ones relative to the board's largest; null is never.",
        at_least=8,
        at_most=16384,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_tile("relative_from", self.relative_from)
        if self.horizon and self.initial_value > _LARGEST_LOGIT:
            raise UsageError(
                f"ntuple.initial_value={self.initial_value:g} is in points, but this table learns "
                f"to survive. Add ntuple.horizon=null, or give a logit up to {_LARGEST_LOGIT}."
            )
        if self.learning_rate == []:
            raise UsageError("ntuple.learning_rate is empty. Give one value, or several in order.")

    @property
    def rates(self) -> list[float]:
        return self.learning_rate or ([1.0, 1.0, 1.0, 0.0] if self.coherence else [0.1])

    def layout(self, game: str) -> Layout:
        """Raises UsageError if the table does not fit the game."""
        side = side_of(game)
        with blaming("ntuple.patterns"):
            text = default_patterns(side) if self.patterns is None else self.patterns
            patterns = parse_patterns(text, side)
        layout = Layout(
            patterns,
            self.stages,
            self.initial_value,
            self.relative_from,
            self.horizon,
            self.sum_bias,
        )
        layout.check()
        return layout


def _check_tile(key: str, tile: int | None) -> None:
    if tile and tile.bit_count() != 1:
        raise UsageError(f"ntuple.{key} is {tile}, which is no tile. Use a power of two, or null.")
