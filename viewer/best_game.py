"""The best game of a run's evaluations: its record, and the GIF that W&B shows."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from chancezero.configs.schema import Config
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.play import Scores
from chancezero.files import write_atomically
from chancezero.records import Record, load_record, save_record

RECORD_FILE = "best-game.json"
GIF_FILE = "media/best-game.gif"

_SECONDS_BETWEEN_GIFS = 600  # one takes the driver about half a second


class BestGame:
    """Neither file is worth a run, so a failure to write one is only reported."""

    def __init__(self, folder: Path, config: Config, say: Callable[[str], None]) -> None:
        self._file, self._gif = folder / RECORD_FILE, folder / GIF_FILE
        self._config = config
        self._say = say
        self._record: Record | None = None
        with suppress(UsageError):  # there is none before the first evaluation
            self._record = load_record(self._file)
        self._drawn = self._gif.exists() and not self._is_newer(self._file)
        self._drawn_at = time.monotonic()

    def offer(self, scores: Scores, agent: str, positions: int) -> None:
        """`agent` is the evaluation's search, and `positions` how far its model was trained."""
        if self._record is None or scores.best["score"] > self._record.score:
            config, index = self._config, int(scores.best["index"])
            name = f"{agent} after {positions:,} moves of training"
            self._record = Record.from_seed(
                config.variant, config.seed, index, scores.best_actions, name
            )
            self._drawn = False
            try:
                save_record(self._file, self._record)
            except RunError as error:
                self._say(f"The best game is not kept: {error}")
        if time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_GIFS:
            self.draw()

    def draw(self) -> None:
        if self._record is None or self._drawn or self._config.wandb.mode == "disabled":
            return
        from chancezero.viewer.rendering import render_gif

        try:
            self._gif.parent.mkdir(exist_ok=True)
            write_atomically(self._gif, render_gif(self._record))
        except (OSError, RunError) as error:
            self._say(f"The best game is not drawn: {error}")
        self._drawn, self._drawn_at = True, time.monotonic()

    def _is_newer(self, path: Path) -> bool:
        return path.exists() and path.stat().st_mtime > self._gif.stat().st_mtime
