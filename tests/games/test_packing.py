import pickle
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from support.python_games import Phase, Spot

from chancezero.games.packing import Codec


class Point(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True, slots=True)
class Slotted:
    point: Point


class Plain:
    def __init__(self, cells):
        self.cells = cells

    def __eq__(self, other):
        return self.cells == other.cells

    def __hash__(self):
        return hash(tuple(self.cells))


VALUES = [
    *(0, 229, 230, -1, 2**70, -(2**70), 1.5, None, True, False, "", "é", b"\0", ()),
    *((1, 255), (1, 256), (-1,), (True, 1), ((1, 2), ("a", None)), frozenset({1, "a", (2,)})),
    *(Point(1, 2.5), Slotted(Point(0, 0.0)), Spot(Phase.PAY, frozenset({3})), Plain([1, 2])),
    *(Fraction(1, 3), date(2020, 2, 2), 1 + 2j, range(3), tuple(range(300))),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_comes_back_from_its_bytes_and_from_its_text(value):
    codec = Codec([])
    for back in (codec.unpack(codec.pack(value) + bytes(9)), codec.from_text(codec.to_text(value))):
        assert back == value
        assert type(back) is type(value)


def test_equal_values_have_equal_bytes():
    pack, word = Codec([]).pack, "ab"
    assert pack(frozenset([0, 8, 16])) == pack(frozenset([16, 8, 0]))
    assert pack((word, word)) == pack((word, "".join(["a", "b"])))
    assert pack((np.int64(3), 4)) == pack((3, 4))
    assert pack((np.int16(300), np.float32(0.5), -0.0)) == pack((300, 0.5, 0.0))


def test_text_is_what_python_prints_where_that_can_be_read():
    assert Codec([]).to_text(Slotted(Point(1, 2.0))) == "Slotted(point=Point(x=1, y=2.0))"


@pytest.mark.parametrize("value", [Point(1, 2), Fraction(1, 2)])
def test_reading_makes_no_class_that_the_game_has_not_shown(value):
    with pytest.raises(ValueError, match="not a position"):
        Codec([]).unpack(Codec([]).pack(value))


def test_neither_a_pickle_nor_a_call_is_run(tmp_path):
    assert Codec([]).unpack(pickle.dumps(tmp_path)) == 128
    with pytest.raises(ValueError, match="as Python would print it"):
        Codec([]).from_text(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not (tmp_path / "made").exists()
