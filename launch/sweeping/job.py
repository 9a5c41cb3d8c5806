"""`sweep`: checks the grid, trains what it must, plays what is missing, and writes the results."""

from __future__ import annotations

import os
import secrets
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from chancezero.configs.loading import as_overrides
from chancezero.configs.schema import WandbConfig
from chancezero.errors import RunError, UsageError, blaming
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.report.text import Table, as_text
from chancezero.evaluation.sweeps.folder import Cell, Record, SweepFolder
from chancezero.evaluation.sweeps.grid import SweepSettings, read_grid
from chancezero.evaluation.sweeps.labels import grouped, printable
from chancezero.hardware import claim_resources
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.provenance import provenance
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.sweeping.plan import Playable, SweepPlan
from chancezero.launch.sweeping.scheduler import Scheduler
from chancezero.launch.terminal import Display
from chancezero.launch.training.job import check_training
from chancezero.launch.training.warm_start import open_warm_start
from chancezero.runs.folder import RunFolder
from chancezero.tracking.tracker import TABLES_FILE, Tracker, check_wandb, leave_tables, sync
from chancezero.wording import clock, command_line, counted, warn

if TYPE_CHECKING:
    from chancezero.launch.evaluating.task_pool import Job

_NODE_CHECK_SECONDS = 2.0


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
    folder, name = SweepFolder(run), run.resolve().name
    earlier = folder.earlier_record()
    plan = SweepPlan(grid, folder)
    unfinished = plan.open_finished()
    display, scheduler, schedule = Display(sys.stderr), None, ""
    if unfinished:
        scheduler = Scheduler(plan, unfinished, folder, wanted, address, display)
        schedule = scheduler.describe()
        for first, *_ in grouped(unfinished, lambda training: training.name):
            with blaming(f"the training of {plan.run_labels[first.folder]}"):
                check_training(scheduler.allocation.config(first), address)
                if not first.folder.exists():  # a run that has begun may need its sources no more
                    open_warm_start(first.config, RunFolder(first.folder), None, warn)
    for recipe, kept in plan.trainings.kept.items():
        display.say(
            f"{recipe} has changed since the sweep began. Its new runs keep to "
            f"{shlex.join(as_overrides(kept))}, as the stored ones have."
        )
    if dry_run:
        print(_describe(plan, schedule, folder, gpus))
        return

    where = ["--run", str(run), *(["--address", address] if address else [])]
    again = command_line("sweep", source, *overrides, *where)
    given_id = os.environ.get("WANDB_RUN_ID", "").strip()
    record = Record(
        id=earlier.id if earlier else given_id or secrets.token_hex(6),
        title=printable(settings.title or name),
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
    with _locked(folder):
        sweep = _Sweep(settings, plan, folder, record, address, gpus, display)
        if earlier:
            _say_changed_models(earlier.cells, record.cells, display)
        plan.trainings.index.save()
        folder.write_record(record)
        try:
            if scheduler:
                display.say(schedule)
                sweep.train(scheduler)
            sweep.finish()
        except (KeyboardInterrupt, SystemExit):
            display.say(
                f"The sweep is stopped, and what it has done is kept. Go on with:\n  {again}"
            )
            raise
        except RunError as error:
            raise RunError(
                f"{error}\nWhat the sweep has done is kept. Go on with: {again}"
            ) from None


def sync_sweep(folder: SweepFolder) -> None:
    record = folder.read_record()
    if not (folder.path / TABLES_FILE).exists():
        raise UsageError(f"{folder.path} has no results yet. Run the sweep to its end first.")
    sync(WandbConfig(**record.settings["wandb"]), folder.path, *_tracked(record), print)


def _tracked(record: Record) -> tuple[str, dict[str, Any]]:
    """The id and the config under which W&B shows the sweep."""
    return record.id, {**record.settings, "launch": record.launch}


@dataclass
class _Sweep:
    settings: SweepSettings
    plan: SweepPlan
    folder: SweepFolder
    record: Record
    address: str | None
    gpus: int  # of this machine
    display: Display

    def train(self, scheduler: Scheduler) -> None:
        """There are results after each stage, so a sweep that is stopped early is still of use."""
        for number, stage in enumerate(scheduler.stages()):
            if number:
                self._play_missing()
                self._write_results()
                self.display.say("")
            scheduler.train(stage)

    def finish(self) -> None:
        record, say = self.record, self.display.say
        tracker = Tracker(self.settings.wandb, self.folder.path, *_tracked(record), say)
        with ExitStack() as stack:
            stack.push(lambda _, error, __: tracker.close(None, error))
            self._play_missing()
            self._write_results()
            say(
                f"\nResults: {self.folder.cells_table}, and a row a game in "
                f"{self.folder.games_table}\n"
                f"Make the report with:\n  {command_line('report', self.folder.path)}"
            )
            if failed := [cell for cell in record.cells if cell.error]:
                causes = dict.fromkeys(f"\n  {cell.label}: {cell.error}" for cell in failed)
                raise RunError(
                    f"{len(failed)} of {len(record.cells)} cells failed:{''.join(causes)}"
                )

    def _play_missing(self) -> None:
        # These import Ray, which a mistake in the grid should not wait for.
        from chancezero.launch.evaluating.task_pool import room_for
        from chancezero.launch.sweeping.devices import measure_devices

        wanted = self.settings.resources
        # This solves a game now, while Ctrl-C can still end that.
        sizes = [each.shared_bytes() for _, each in self.plan.cells(self.gpus) if each]
        with deferred_signals() as stop, self.display, ExitStack() as stack:

            def connect(shared_bytes: int = 0) -> Cluster:
                ray = open_ray(
                    self.address, wanted.cpus, wanted.gpus, say=self.display.say,
                    logs=self.folder.path / "logs", shared_bytes=shared_bytes, stop=stop,
                )  # fmt: skip
                return stack.enter_context(ray)

            # Which cells get a GPU, and so which games are missing, depends on the cluster.
            cluster = connect() if self.address else None
            gpus = cluster.resources.gpus if cluster else self.gpus
            if unmeasured := self.plan.unmeasured(gpus):
                cluster = cluster or connect(room_for(sizes))
                say = self.display.say
                self.plan.faster |= measure_devices(unmeasured, cluster.resources, say, stop)
            planned = self.plan.cells(gpus)
            self.record.cells = [cell for cell, _ in planned]
            self.folder.write_record(self.record)
            if jobs := self._jobs(planned):
                cluster = cluster or connect(room_for(job.shared_bytes for job in jobs))
                self._play(jobs, cluster, stop)

    def _jobs(self, planned: list[tuple[Cell, Playable | None]]) -> dict[Job, list[Cell]]:
        """Cells that differ only in name or in the number of games share a job."""
        from chancezero.launch.evaluating.task_pool import Job

        jobs, stored, versions = {}, 0, set()
        playable = [(cell, each) for cell, each in planned if each]
        for group in grouped(playable, lambda pair: pair[0].key):
            (cell, each), games = group[0], max(cell.games for cell, _ in group)
            gpu, store = cell.device == "cuda", self.folder.store(cell)
            backlog = Backlog(store.missing(games), each.least[gpu])
            stored += games - backlog.games
            versions.add((store.header() or self.record.launch).get("commit"))
            if backlog.games:
                jobs[Job(each.load, backlog, gpu, each.shared_bytes())] = [
                    cell for cell, _ in group
                ]
        if versions - {self.record.launch["commit"]}:
            warn(
                "some stored games were played by another commit of chancezero. They are kept; "
                f"to play them again, delete {self.folder.stores}."
            )
        missing = sum(job.backlog.games for job in jobs)
        self.display.say(
            f"{counted(len(playable), 'cell')} in {self.folder.path}: "
            f"{counted(missing, 'game')} to play" + (f", {stored:,} stored." if stored else ".")
        )
        return jobs

    def _play(self, jobs: dict[Job, list[Cell]], cluster: Cluster, stop: StopRequest) -> None:
        from chancezero.launch.evaluating.task_pool import TaskPool

        start, next_check = time.monotonic(), 0.0
        wanted, unfinished = self.settings.resources, dict(jobs)
        pool = TaskPool(jobs, wanted.cpus, wanted.gpus, self.display.say)
        try:
            # SciPy loads while the workers start, and not after the last game.
            import_module("chancezero.evaluation.sweeps.results")
            while unfinished and not stop:
                for job, scores in pool.poll(0.2):
                    cell = jobs[job][0]
                    self.folder.store(cell).append(scores, self._about(cell))
                for job in [
                    j for j in unfinished if j.error or j.backlog.played == j.backlog.games
                ]:
                    self._end(
                        job, unfinished.pop(job), f"{len(jobs) - len(unfinished)}/{len(jobs)}"
                    )
                elapsed = time.monotonic() - start
                if elapsed >= next_check:
                    cluster.nodes()  # raises if one has joined with another version
                    next_check = elapsed + _NODE_CHECK_SECONDS
                if job_in_play := next(iter(unfinished), None):
                    begun = sum(job.backlog.played / job.backlog.games for job in unfinished)
                    backlog = job_in_play.backlog
                    self.display.show(
                        (len(jobs) - len(unfinished) + begun) / len(jobs),
                        f"{clock(elapsed)} | {jobs[job_in_play][0].label} | "
                        f"{backlog.played:,} of {backlog.games:,} games",
                    )
        finally:
            pool.cancel()

    def _about(self, cell: Cell) -> dict[str, Any]:
        keys = ("game", "rules", "agent", "options", "model", "seed", "device")
        return {**{key: getattr(cell, key) for key in keys}, "commit": self.record.launch["commit"]}

    def _end(self, job: Job, cells: list[Cell], count: str) -> None:
        name = cells[0].label + (f" ({printable(str(cells[0].model))})" if cells[0].curve else "")
        if job.error:
            for cell in cells:
                cell.error = str(job.error).strip()
            self.folder.write_record(self.record)
            self.display.say(f"[{count}] {name} failed, and the others go on.")
        elif not self.display.live:
            self.display.say(f"[{count}] {name}: {counted(job.backlog.games, 'game')}")

    def _write_results(self) -> None:
        # These load SciPy, which a mistake in the grid should not wait for.
        from chancezero.evaluation.report.tables import ranking_table
        from chancezero.evaluation.sweeps.export import tables_of, write_tables
        from chancezero.evaluation.sweeps.results import collect

        results = collect([(self.folder, self.record)])
        write_tables(self.folder, results)
        leave_tables(self.folder.path, tables_of(results))
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        for ranking in results.rankings:
            print(f"\n{as_text(ranking_table(ranking), width)}", flush=True)


def _describe(plan: SweepPlan, schedule: str, folder: SweepFolder, gpus: int) -> str:
    """The dry run's list."""
    rows = []
    missing: dict[str | int, int] = {}
    for number, (cell, playable) in enumerate(plan.cells(gpus), 1):
        left = sum(map(len, folder.store(cell).missing(cell.games))) if playable else cell.games
        missing[cell.key or number] = max(left, missing.get(cell.key or number, 0))
        game = " ".join([cell.game, *as_overrides(cell.rules)])
        model = (cell.model or "") + ("" if playable else " (to train)")
        rows.append([str(number), game, cell.label, model, f"{cell.games:,}", f"{left:,}"])
    note = f"{counted(len(rows), 'cell')}, and {counted(sum(missing.values()), 'game')} to play."
    note += f" {schedule}" * bool(schedule)
    if any(each.source.curve and not each.playables for each in plan.entrants):
        note += " Each of their snapshots will be a cell."
    return as_text(Table.plain(["cell", "game", "label", "model", "games", "to play"], rows, note))


def _say_changed_models(earlier: list[Cell], cells: list[Cell], display: Display) -> None:
    before = {cell.model: cell.model_digest for cell in earlier if cell.model_digest}
    now = {cell.model: cell.model_digest for cell in cells if cell.model_digest}
    for model, digest in now.items():
        if before.get(model, digest) != digest:
            display.say(f"{printable(str(model))} has changed, so its earlier games do not count.")


@contextmanager
def _locked(folder: SweepFolder) -> Iterator[None]:
    try:
        for path in (folder.stores, folder.path / "logs"):
            path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder.path / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise UsageError(
            f"another sweep is running in {folder.path}. Stop it, or choose another --run."
        ) from None
    except OSError as error:
        raise UsageError(
            f"cannot write in {folder.path}: {error.strerror}. Choose another --run folder."
        ) from None
    with lock:
        yield
