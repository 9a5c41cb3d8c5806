"""`report`: finds the sweeps and runs in some folders, and writes the page, tables and PDFs."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from chancezero.configs.schema import StopConfig
from chancezero.configs.stored import stored_settings
from chancezero.errors import UsageError
from chancezero.evaluation.report.runs import Run, gather
from chancezero.evaluation.sweeps.folder import Record, SweepFolder
from chancezero.evaluation.sweeps.labels import printable
from chancezero.evaluation.sweeps.results import CellResult, collect
from chancezero.files import write_atomically
from chancezero.runs.budget import progress
from chancezero.runs.checkpoints import Totals
from chancezero.runs.folder import RunFolder
from chancezero.tracking.metrics_log import read_rows
from chancezero.wording import warn

_MOST_WARNINGS = 10
_TOTALS = asdict(Totals()).keys()


def run_report(folders: Sequence[Path], out: Path | None) -> None:
    found = list({path.resolve(): path for each in folders for path in _find(each)}.values())
    sweeps = [(SweepFolder(p), SweepFolder(p).read_record()) for p in found if _is_sweep(p)]
    trained = [
        (f.runs / name, label) for f, record in sweeps for name, label in record.runs.items()
    ]
    runs = [_read_run(path, label) for path, label in trained if _is_run(path)]
    runs += [_read_run(path, None) for path in found if not _is_sweep(path)]
    results = collect(sweeps)
    trainings = gather([run for run in runs if run.rows])
    if not results.rankings and not trainings:
        raise UsageError(
            f"there is nothing to report in {', '.join(map(str, folders))} yet: no games, and no "
            "metrics. Let the sweep or the run go on first."
        )
    warnings = _gaps(results.cells) + [
        f"{run.name} has no metrics yet." for run in runs if not run.rows
    ]
    for warning in warnings:
        warn(warning)
    out = out or (folders[0] if len(folders) == 1 else Path()) / "report"
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"cannot write in {out}: {error.strerror}. Choose an --out folder."
        ) from None

    from chancezero.evaluation.report.page import PAGE_FILE, Report, sections_of  # loads Matplotlib

    title = ", ".join(record.title for _, record in sweeps) or "Learning curves"
    origins = [_origin(record) for _, record in sweeps]
    report = Report(printable(title), sections_of(results.rankings, trainings), warnings, origins)
    figures = 0
    for name, content in report.files():
        write_atomically(out / name, content)
        figures += name.endswith(".pdf")
    print(f"{out / PAGE_FILE}\nBeside it: tables.md, tables.tex and {figures} PDF figures.")


def _find(folder: Path) -> list[Path]:
    """The folder itself, or else the runs and sweeps in it."""
    if not os.path.isdir(folder):  # noqa: PTH112 (Path's own test raises on a long name)
        raise UsageError(f"there is no folder {folder}. Name a sweep's or a run's --run folder.")
    if _is_sweep(folder) or _is_run(folder):
        return [folder]
    if not (
        inside := [path for path in sorted(folder.glob("*")) if _is_sweep(path) or _is_run(path)]
    ):
        raise UsageError(
            f"{folder} is neither a sweep nor a run, and holds none. Name their --run folder."
        )
    return inside


def _is_sweep(path: Path) -> bool:
    return SweepFolder(path).record.exists()


def _is_run(path: Path) -> bool:
    return RunFolder(path).record.exists()


def _read_run(path: Path, label: str | None) -> Run:
    folder = RunFolder(path)
    folder.read_record()
    rows = read_rows(folder.metrics) if folder.metrics.exists() else []
    numbers: list[dict[str, Any]] = [
        {key: value for key, value in row.items() if isinstance(value, int | float)} for row in rows
    ]
    whole = [row for row in numbers if row.keys() >= _TOTALS]
    config = stored_settings(folder.config)
    totals = Totals(**{key: whole[-1][key] for key in _TOTALS}) if whole else Totals()
    finished = progress(StopConfig(**config["stop"]), totals) == 1
    return Run(path.resolve().name, label, config, whole, finished)


def _gaps(cells: Sequence[CellResult]) -> list[str]:
    """What the results leave out."""
    sharing = Counter(each.cell.label for each in cells)
    gaps = []
    for each in sorted(cells, key=lambda each: not each.cell.error):
        cell = each.cell
        name = cell.label + f" ({cell.model})" * bool(cell.model and sharing[cell.label] > 1)
        if cell.error:
            gaps.append(f"{name} failed, and is left out: {cell.error.splitlines()[-1]}")
        elif cell.key is None:
            gaps.append(f"{cell.label} has a run whose games are still to come.")
        elif each.played < cell.games:
            gaps.append(f"{name} has played {each.played:,} of its {cell.games:,} games.")
    gaps = list(dict.fromkeys(map(printable, gaps)))
    more = [f"So it is with {len(gaps) - _MOST_WARNINGS:,} more."] * (len(gaps) > _MOST_WARNINGS)
    return gaps[:_MOST_WARNINGS] + more


def _origin(record: Record) -> dict[str, str]:
    launch, hardware = record.launch, record.launch["hardware"]
    origin = {
        "command": shlex.join(["chancezero", *launch["command"]]),
        "last started": launch["started"],
        "version": " at commit ".join(
            filter(None, [launch["versions"]["chancezero"], launch["commit"]])
        ),
        "machine": ", ".join(
            [hardware["cpu"], f"{hardware['usable_cores']} cores", *hardware["gpus"]]
        ),
    }
    if launch["cluster"]:
        origin["machine"] = f"a cluster, driven from: {origin['machine']}"
    return {name: printable(text) for name, text in origin.items()}
