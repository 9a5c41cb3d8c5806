"""Records, and the viewing commands in this process."""

import json
import random
from pathlib import Path
from typing import Any

import pytest

from chancezero.launch.cli import main
from chancezero.records import Record
from chancezero.rules import Rules, Variant
from chancezero.viewer.live_game import LiveGame

RECORDS = Path(__file__).parents[1] / "fixtures" / "records"
SQUARES = RECORDS / "2048-version-1.json"
HEXAGONS = RECORDS / "take-it-easy-version-1.json"
TIE_LOG = RECORDS / "take-it-easy.tie"  # the same game

VARIANTS = [
    *map(Variant, ["2048", "2048-3x3", "2048-2x2", "take-it-easy", "dice"]),
    Variant("2048", Rules(four_probability=0.5, start_tiles=[2, 8, 8], win_tile=64)),
    Variant("2048-3x3", Rules(idle_moves=True)),
]


def random_game(variant: Variant, seed: int = 0) -> Record:
    live, choices = LiveGame(variant, seed, agent="someone"), random.Random(seed)
    while not live.over:
        live.move(choices.choice(live.legal))
    return live.record()


class Commands:
    def __init__(self, captured: pytest.CaptureFixture[str]) -> None:
        self._captured = captured

    def text(self, *words: object) -> str:
        status = main(list(map(str, words)))
        output, errors = self._captured.readouterr()
        assert status == 0, errors
        return output

    def json(self, *words: object) -> dict[str, Any]:
        return json.loads(self.text(*words, "--json"))

    def error(self, *words: object, status: int = 2) -> str:
        assert main(list(map(str, words))) == status
        output, errors = self._captured.readouterr()
        assert (output, errors.count("\n")) == ("", 1)
        return errors
