"""`sweep`: checks the grid, trains what it must, plays what is missing, and writes the results."""

import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from chancezero.errors import RunError, blaming
from chancezero.evaluation.report.text import as_text
from chancezero.evaluation.sweeps.folder import Record, SweepFolder
from chancezero.evaluation.sweeps.grid import read_grid
from chancezero.evaluation.sweeps.labels import grouped, printable
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.games import engine_game
from chancezero.hardware import claim_resources
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.sweeping.scheduler import Scheduler
from chancezero.launch.terminal import Display
from chancezero.launch.training.job import check_training, open_warm_start
from chancezero.learner.algorithm import make_algorithm
from chancezero.provenance import provenance
from chancezero.runs.folder import RunFolder
from chancezero.tracking.tracker import Tracker, check_wandb, leave_tables
from chancezero.wording import command_line, warn


def run_sweep(
    source: str,
    overrides: Sequence[str],
    run: Path,
    *,
    address: str | None = None,
    dry_run: bool = False,
) -> None:
    """Raises RunError at the very end if a cell failed."""
    grid = read_grid(source, overrides)
    settings, wanted = grid.settings, grid.settings.resources
    check_wandb(settings.wandb)
    address = None if address is None else check_address(address)
    gpus = 0 if address else claim_resources(wanted.cpus, wanted.gpus, warn).gpus
    folder, display = SweepFolder(run), Display(sys.stderr)
    earlier = folder.earlier_record
    plan = SweepPlan(grid, folder)
    scheduler = _checked_scheduler(plan, address, display)
    if dry_run:
        print(as_text(plan.table(gpus, scheduler.describe() if scheduler else "")))
        return

    given_id = os.environ.get("WANDB_RUN_ID", "").strip()
    record = Record(
        id=earlier.id if earlier else given_id or secrets.token_hex(6),
        title=printable(settings.title or run.resolve().name),
        settings=asdict(settings),
        launch={
            "command": ["sweep", source, *overrides],
            "cluster": address is not None,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            **provenance(),
        },
        cells=[cell for cell, _ in plan.cells(gpus)],
        runs={path.name: label for path, label in plan.run_labels.items()},
    )
    where = ["--run", str(run), *(["--address", address] if address else [])]
    again = command_line("sweep", source, *overrides, *where)
    with folder.locked():
        for name in record.changed_since(earlier):
            display.say(f"{printable(name)} has changed, so its earlier games do not count.")
        folder.write_requests(plan.trainings.requests)
        folder.write_record(record)
        try:
            _run(plan, record, scheduler, address, gpus, display)
        except (KeyboardInterrupt, SystemExit):
            display.say(
                f"The sweep is stopped, and what it has done is kept. Go on with:\n  {again}"
            )
            raise
        except RunError as error:
            raise RunError(
                f"{error}\nWhat the sweep has done is kept. Go on with: {again}"
            ) from None


def _checked_scheduler(plan: SweepPlan, address: str | None, display: Display) -> Scheduler | None:
    """None if nothing is left to train. Raises UsageError for a run that could not be of use."""
    for entrant in plan.entrants:
        if config := entrant.training and entrant.training.config:
            with blaming(entrant.point.place):
                traits = make_algorithm(config).traits(config)
                entrant.search.check(engine_game(entrant.variant), traits)
    if not (unfinished := plan.open_finished()):
        return None
    scheduler = Scheduler(plan, unfinished, address, display)
    for first, *_ in grouped(unfinished, lambda training: training.request.name):
        with blaming(f"the training of {plan.run_labels[first.folder]}"):
            check_training(scheduler.allocation.config(first), address)
            if not first.folder.exists():  # a run that has begun may need its sources no more
                open_warm_start(first.config, RunFolder(first.folder), None, warn)
    for source, kept in dict.fromkeys((each.source, each.kept) for each in unfinished if each.kept):
        display.say(
            f"{source} has changed since the sweep began. Its new runs keep to "
            f"{shlex.join(kept)}, as the stored ones have."
        )
    return scheduler


def _run(
    plan: SweepPlan,
    record: Record,
    scheduler: Scheduler | None,
    address: str | None,
    gpus: int,
    display: Display,
) -> None:
    # This loads Ray, which a mistake in the grid should not wait for.
    from chancezero.launch.sweeping.playing import play_missing

    folder = plan.folder
    if scheduler:
        display.say(scheduler.describe())
        for number, stage in enumerate(scheduler.stages()):
            if number:  # so that a sweep that is stopped early is still of use
                play_missing(plan, record, address, gpus, display)
                _write_results(folder, record)
                display.say("")
            scheduler.train(stage)

    tracker = Tracker(plan.settings.wandb, folder.path, *record.tracked_run(), display.say)
    with ExitStack() as stack:
        stack.push(lambda _, error, __: tracker.close(None, error))
        play_missing(plan, record, address, gpus, display)
        _write_results(folder, record)
        display.say(
            f"\nResults: {folder.cells_table}, and a row a game in {folder.games_table}\n"
            f"Make the report with:\n  {command_line('report', folder.path)}"
        )
        if failed := [cell for cell in record.cells if cell.error]:
            causes = dict.fromkeys(f"\n  {cell.label}: {cell.error}" for cell in failed)
            raise RunError(f"{len(failed)} of {len(record.cells)} cells failed:{''.join(causes)}")


def _write_results(folder: SweepFolder, record: Record) -> None:
    # These load SciPy, which the first game should not wait for.
    from chancezero.evaluation.report.tables import ranking_table
    from chancezero.evaluation.sweeps.export import write_tables
    from chancezero.evaluation.sweeps.results import collect

    results = collect([(folder, record)])
    leave_tables(folder.path, write_tables(folder, results))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for ranking in results.rankings:
        print(f"\n{as_text(ranking_table(ranking), width)}", flush=True)
