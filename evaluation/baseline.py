"""How a run's evaluations compare with its teacher."""

from collections.abc import Iterable

from chancezero.arrays import Metrics
from chancezero.runs.checkpoints import Totals
from chancezero.wording import clock

_MEAN, _PASSED = "teacher/mean", "teacher/passed_seconds"
_CARRIED = (_MEAN, _PASSED, "teacher/passed_positions")


class Baseline:
    """`known` goes into every row, so the rows are all that a resumed run needs."""

    def __init__(self, rows: Iterable[Metrics]) -> None:
        self.known: Metrics = {}
        for row in rows:
            self.note(row)

    def note(self, row: Metrics) -> None:
        self.known |= {key: row[key] for key in _CARRIED if row.get(key) is not None}

    def measure(self, mean: float, trained: Totals) -> Metrics:
        """The keys to log with an evaluation of the net as it was at `trained`."""
        if _MEAN not in self.known:
            return {}
        if mean > self.known[_MEAN] and _PASSED not in self.known:
            self.known |= {_PASSED: trained.seconds, "teacher/passed_positions": trained.positions}
        return {"teacher/lead": mean - self.known[_MEAN]}

    def remark(self, mean: float) -> str:
        """To follow the score of an evaluation that has been measured."""
        if (teacher := self.known.get(_MEAN)) is None:
            return ""
        passed = (
            f", whom it passed at {clock(self.known[_PASSED])}" if _PASSED in self.known else ""
        )
        if min(mean, teacher) <= 0:  # a share would mislead
            return f": {mean - teacher:+,.2f} against the teacher{passed}"
        return f": {mean / teacher:.0%} of the teacher{passed}"
