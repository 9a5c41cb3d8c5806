"""The process that copies a run's or a sweep's folder to W&B, and the only file that imports wandb.

uploader.py starts it with a `Job` as JSON on standard input, and a socket for lines of JSON:

    in    an empty line         metrics.jsonl has grown
          {"model": PATH|null}  send the rest and finish
          end of file           the parent is gone: exit at once
    out   {"url": URL|null}     the run has started; null offline
          {"failure": TEXT|null}  the last report; null when everything arrived
"""

import glob
import io
import json
import logging
import os
import re
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import filelock
import wandb

from chancezero.configs.schema import WandbConfig
from chancezero.errors import RunError
from chancezero.launch.tracking.metrics_log import METRICS_FILE, Row, RowReader
from chancezero.launch.tracking.tracker import TABLES_FILE

SYSTEM_STATS_SECONDS = 60.0


@dataclass
class Job:
    config: WandbConfig
    folder: Path
    run_id: str
    run_config: dict[str, Any]
    trainer_pid: int | None  # None when the run is uploaded after the fact
    connect_seconds: float


class Parent:
    """The socket to uploader.py. A thread listens, since the main one may be stuck in W&B."""

    def __init__(self, descriptor: int) -> None:
        self.model: Path | None = None
        self._socket = socket.socket(fileno=descriptor)
        self._woken = threading.Event()
        self._finishing = False
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def wakeups(self) -> Iterator[None]:
        """Yields when there may be new rows, for the last time after the order to finish."""
        last = False
        while not last:
            self._woken.wait()
            self._woken.clear()
            last = self._finishing
            yield

    def report(self, **message: str | None) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def wait_for_end(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        try:
            for line in self._socket.makefile("rb"):
                if line.strip():
                    model = json.loads(line)["model"]
                    self.model = Path(model) if model else None
                    self._finishing = True
                self._woken.set()
        finally:
            # W&B's service watches this process, and exits with it.
            os._exit(1)


class UploadWatch(logging.Handler):
    """When the server refuses rows, W&B drops all later ones and only prints a warning."""

    refused = False

    def emit(self, record: logging.LogRecord) -> None:
        self.refused |= "Fatal error while uploading" in record.getMessage()

    def check(self) -> None:
        if self.refused:
            raise RunError("the server refused the metrics")


class Media:
    """The GIFs in a folder, which training replaces now and then."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sent: dict[Path, int] = {}  # the time of change

    def changed(self) -> dict[str, Any]:
        found = {}
        for path in sorted(self._folder.glob("[!.]*.gif")):
            with suppress(OSError):
                if (changed := path.stat().st_mtime_ns) != self._sent.get(path):
                    # As bytes: W&B reads a path twice, and training may replace it in between.
                    content = io.BytesIO(path.read_bytes())
                    found[f"media/{path.stem}"] = wandb.Video(content, format="gif")
                    self._sent[path] = changed
        return found


def logged_in() -> bool:
    return wandb.login(prompt=False, verify=False)


def upload(job: Job, parent: Parent) -> None:
    online = job.config.mode != "offline" and logged_in()
    if job.config.mode == "online" and not online:
        raise RunError("not logged in")
    watch = UploadWatch()
    messages = logging.getLogger("upload")
    messages.addHandler(watch)
    messages.addHandler(logging.StreamHandler())
    wandb.termsetup(wandb.Settings(silent=True), messages)

    with ExitStack() as stack:
        if online:
            stack.enter_context(_only_writer(job.folder))
        else:
            # W&B cannot resume offline, so the new copy starts from the first row.
            for superseded in (job.folder / "wandb").glob(
                f"offline-run-*-{glob.escape(job.run_id)}"
            ):
                shutil.rmtree(superseded, ignore_errors=True)
        run = _start_run(job, online)
        parent.report(url=run.url if online else None)
        if (job.folder / METRICS_FILE).exists():
            _copy_rows(run, job.folder, parent, watch)
        else:
            _copy_tables(run, job.folder / TABLES_FILE, parent)
        try:
            artifact = parent.model and run.log_artifact(_model_artifact(parent.model, run.id))
        finally:
            run.finish()  # the last rows go even if the model cannot
        watch.check()
        if artifact and online:
            artifact.wait()  # raises the failures that finish() passes over


def _only_writer(folder: Path) -> AbstractContextManager[object]:
    try:
        return filelock.FileLock(folder / "wandb" / "upload.lock").acquire(timeout=1)
    except filelock.Timeout:
        raise RunError("another process is uploading this run") from None


def _start_run(job: Job, online: bool) -> wandb.Run:
    return wandb.init(
        id=job.run_id,
        resume="allow" if online else None,
        mode="online" if online else "offline",
        dir=job.folder,
        project=job.config.project,
        entity=job.config.entity,
        group=job.config.group,
        name=job.config.name or job.folder.resolve().name,
        tags=job.config.tags or None,
        config=job.run_config,
        settings=wandb.Settings(
            console="off",
            init_timeout=job.connect_seconds,
            use_dot_wandb=False,
            # W&B's stop button would interrupt this process, which is not the trainer.
            stop_fn=lambda: None,
            # These would describe the uploader. The config holds the run's provenance.
            x_disable_meta=True,
            x_save_requirements=False,
            disable_git=True,
            save_code=False,
            # Only feeds a greeting, and waits out an outage before `init_timeout` starts.
            x_disable_viewer=True,
            x_disable_stats=job.trainer_pid is None,
            x_stats_pid=job.trainer_pid or os.getpid(),
            x_stats_sampling_interval=SYSTEM_STATS_SECONDS,
        ),
    )


def _copy_rows(run: wandb.Run, folder: Path, parent: Parent, watch: UploadWatch) -> None:
    """Sends the rows that lie past the last one W&B has.

    A row's step is its `positions`, raised where needed to keep steps distinct. That depends on
    the file alone, so the step at which a run resumes says which rows have arrived.
    """
    run.define_metric("positions")
    run.define_metric("*", step_metric="positions")
    reader, media = RowReader(folder / METRICS_FILE), Media(folder / "media")
    step = -1
    first_free_step = 0
    latest: Row = {}
    for _ in parent.wakeups():
        watch.check()
        for row, following in pairwise(chain(reader.new_rows(), [{}])):
            latest.update(row)
            step = max(int(row["positions"]), step + 1)
            if step >= first_free_step:
                pictures = {} if following else media.changed()
                # A resumed run knows its step only after a first log, and drops that row if old.
                run.log(_values(row) | pictures, step=step, commit=True)
                first_free_step = run.step
    # After kill -9 a run can end short of where it once was. Its results still count.
    run.summary.update(_values(latest) | media.changed())


def _copy_tables(run: wandb.Run, path: Path, parent: Parent) -> None:
    """A sweep's, once it has ended. One that was stopped has none."""
    for _ in parent.wakeups():
        pass
    if not path.exists():
        return
    lines = json.loads(path.read_bytes())
    logged: dict[str, Any] = {
        "results": _table(lines["cells"]),
        "ranking": _table(lines["ranking"]),
    }
    for contest in dict.fromkeys((line["game"], line["rules"]) for line in lines["ranking"]):
        name = " ".join(filter(None, contest))
        rows, points = (
            [line for line in lines[kind] if (line["game"], line["rules"]) == contest]
            for kind in ("ranking", "curves")
        )
        charts = {
            "mean": wandb.plot.bar(_table(rows, "label", "mean"), "label", "mean", f"{name}: mean")
        }
        for cost in ("seconds_per_move", "evaluations_per_move"):
            table, title = _table(rows, cost, "mean", "label"), f"{name}: mean by {cost}"
            charts[cost] = wandb.plot.scatter(table, cost, "mean", title)
        if points:
            table, title = _table(points, "seconds", "mean", "label"), f"{name}: learning curves"
            charts["curves"] = wandb.plot.line(table, "seconds", "mean", "label", title)
        section = re.sub(r"[^\w-]+", "_", name, flags=re.A)[:60]  # it goes into artifacts' names
        logged |= {f"{section}/{key}": chart for key, chart in charts.items()}
    run.log(logged)


def _table(lines: list[Row], *columns: str) -> wandb.Table:
    names: list[Any] = list(columns or dict.fromkeys(key for line in lines for key in line))
    data = [[line.get(name) for name in names] for line in lines]
    return wandb.Table(columns=names, data=data, allow_mixed_types=True)


def _values(row: Row) -> dict[str, Any]:
    """The row in W&B's types, less nulls and histograms that W&B cannot draw."""
    values = {}
    for key, value in row.items():
        if isinstance(value, dict) and value.keys() == {"counts", "edges"}:
            if None not in [*value["counts"], *value["edges"]]:
                with suppress(ValueError):
                    values[key] = wandb.Histogram(np_histogram=(value["counts"], value["edges"]))
        elif value is not None:
            values[key] = value
    return values


def _model_artifact(model: Path, run_id: str) -> wandb.Artifact:
    artifact = wandb.Artifact("model-" + re.sub(r"[^\w.-]", "-", run_id, flags=re.A), type="model")
    # Without these W&B keeps two more copies of the file.
    artifact.add_file(str(model), policy="immutable", skip_cache=True)
    return artifact


def main() -> None:
    if sys.argv[1] == "logged-in":
        print(logged_in())
        return
    parent = Parent(int(sys.argv[2]))
    fields = json.load(sys.stdin)
    fields.update(config=WandbConfig(**fields["config"]), folder=Path(fields["folder"]))
    try:
        upload(Job(**fields), parent)
    except Exception as error:
        logging.exception("the upload failed")
        parent.report(failure=" ".join(str(error).split())[:300] or type(error).__name__)
    else:
        wandb.teardown()  # closes an offline run's file, and removes the service's socket
        parent.report(failure=None)
    # A normal exit would let W&B mark a failed upload as finished.
    parent.wait_for_end()


if __name__ == "__main__":
    main()
