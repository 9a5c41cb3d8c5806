"""The process that copies a run's or a sweep's folder to W&B, and the only file that imports wandb.

It reads its `Job` from standard input, and later the line {"model": PATH|null, "exit_code": N},
which ends the run. The end of that input means that the parent is gone. It writes a line of JSON
once the run has a place, and one if it fails.
"""

import glob
import hashlib
import io
import json
import logging
import os
import re
import shutil
import sys
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import wandb

from chancezero.errors import RunError
from chancezero.tracking.metrics_log import METRICS_FILE, Row, next_rows, read_rows
from chancezero.tracking.tracker import TABLES_FILE

FOLLOW_SECONDS = 1.0
SYSTEM_STATS_SECONDS = 60.0
# In W&B's summary: the `_rank` of the last row sent, and the step that follows it.
CURSOR = "_cursor"

Order = Future[dict[str, Any]]
_WARNINGS = io.StringIO()  # W&B's own


@dataclass
class Job:
    folder: str
    mode: str
    arguments: dict[str, Any]  # of wandb.init
    config: dict[str, Any]
    trainer_pid: int | None  # None when the run is uploaded after the fact
    connect_seconds: float


def upload(job: Job, order: Order) -> None:
    folder = Path(job.folder)
    online = wandb.login(prompt=False, verify=False) if job.mode == "auto" else job.mode == "online"
    messages = logging.getLogger("upload")
    messages.addHandler(logging.StreamHandler(_WARNINGS))
    wandb.termsetup(wandb.Settings(silent=True), messages)
    if online:
        lock = filelock.FileLock(folder / "wandb" / "upload.lock")
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            raise RunError("another process is uploading this run") from None
        run = _resume_or_replace(job)
    else:
        # W&B cannot resume offline, so the new copy starts from the first row.
        copies = f"wandb/offline-run-*-{glob.escape(job.arguments['id'])}"
        for superseded in Path(job.arguments["dir"]).glob(copies):
            shutil.rmtree(superseded, ignore_errors=True)
        run = _start_run(job, mode="offline")
    place = {"url": run.url, "id": run.id, "project": run.project, "entity": run.entity}
    _report(place=place if online else {})

    if (folder / METRICS_FILE).exists():
        with (folder / METRICS_FILE).open("rb") as metrics:
            _copy_rows(run, folder, metrics, order)
    elif order.result() and (folder / TABLES_FILE).exists():  # a sweep that was stopped has none
        _copy_tables(run, json.loads((folder / TABLES_FILE).read_bytes()))
    try:
        model = order.result()["model"]
        artifact = model and run.log_artifact(_model_artifact(model, run.id))
    finally:
        run.finish(order.result()["exit_code"])  # the last rows go even if the model cannot
    _check_not_refused()
    if artifact and online:
        artifact.wait()  # raises the failures that finish() passes over
    wandb.teardown()  # closes an offline run's file


def _check_not_refused() -> None:
    """When the server refuses rows, W&B drops all later ones and only prints a warning."""
    if "Fatal error while uploading" in _WARNINGS.getvalue():
        raise RunError("the server refused the metrics")


def _resume_or_replace(job: Job) -> wandb.Run:
    try:
        return _start_run(job, mode="online", resume="allow")
    except wandb.Error as error:
        if "created and deleted" not in str(error):
            raise
    # W&B never takes a deleted id again. Copies of the folder agree on its successor.
    successor = hashlib.sha256(job.arguments["id"].encode()).hexdigest()[:12]
    return _start_run(job, mode="online", resume="allow", id=successor)


def _start_run(job: Job, **arguments: Any) -> wandb.Run:
    # The x_ settings are private, which is why pyproject.toml holds W&B to one minor version.
    settings = wandb.Settings(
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
    )
    return wandb.init(**job.arguments | arguments, config=job.config, settings=settings)


def _copy_rows(run: wandb.Run, folder: Path, metrics: BinaryIO, order: Order) -> None:
    """Sends the rows that lie past the last one W&B has, a step each, until the order to end."""
    run.define_metric("positions")
    run.define_metric("*", step_metric="positions")
    if run.resumed:
        run.log({}, step=0, commit=False)  # it knows its step only after a first log
    step = run.step
    held = _last_rank_held(run, folder / METRICS_FILE)
    shown: dict[Path, int] = {}
    rank, ending = -1, False
    latest: Row = {}
    while not ending:
        ending = bool(wait([order], FOLLOW_SECONDS).done)
        _check_not_refused()
        for row, following in pairwise(chain(next_rows(metrics), [{}])):
            latest.update(row)
            if (rank := _rank(rank, row)) > held:
                run.summary[CURSOR] = [rank, step + 1]
                pictures = {} if following else _changed_gifs(folder, shown)
                run.log(_values(row) | pictures, step, commit=True)
                step += 1
    # After kill -9 a run can end short of where it once was. Its results still count.
    run.summary.update(_values(latest) | _changed_gifs(folder, shown))


def _rank(previous: int, row: Row) -> int:
    """A row's `positions`, raised to keep ranks distinct. Unlike a row's number, this compares
    with the rows that W&B kept of an attempt that kill -9 undid."""
    return max(int(row["positions"]), previous + 1)


def _last_rank_held(run: wandb.Run, metrics: Path) -> int:
    # Without a cursor, the run is new, or from a release whose steps were the ranks.
    rank, step = dict(run.summary.items()).get(CURSOR, (run.step - 1, run.step))
    ranks: list[int] = list(accumulate(read_rows(metrics), _rank, initial=-1))
    if rank not in ranks:
        return int(rank)
    # An upload that was cut off can leave the cursor ahead of the history, or behind it.
    index: int = ranks.index(rank) + run.step - step
    return ranks[min(max(index, 0), len(ranks) - 1)]


def _changed_gifs(folder: Path, shown: dict[Path, int]) -> dict[str, Any]:
    """Updates `shown`, which has each file's time of change."""
    found = {}
    for path in sorted(folder.glob("media/[!.]*.gif")):
        with suppress(OSError):
            if (changed := path.stat().st_mtime_ns) != shown.get(path):
                # As bytes: W&B reads a path twice, and training may replace it in between.
                content = io.BytesIO(path.read_bytes())
                found[f"media/{path.stem}"] = wandb.Video(content, format="gif")
                shown[path] = changed
    return found


def _copy_tables(run: wandb.Run, lines: dict[str, list[Row]]) -> None:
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


def _model_artifact(model: str, run_id: str) -> wandb.Artifact:
    artifact = wandb.Artifact("model-" + re.sub(r"[^\w.-]", "-", run_id, flags=re.A), type="model")
    # Without these W&B keeps two more copies of the file.
    artifact.add_file(model, policy="immutable", skip_cache=True)
    return artifact


def _report(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _listen(order: Order) -> None:
    """In a thread, since the main one may be stuck in W&B."""
    for line in sys.stdin:
        order.set_result(json.loads(line))
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)  # which the tracker made for it
    os._exit(1)  # W&B's service watches this process, and exits with it


if __name__ == "__main__":
    logging.basicConfig()
    given, ending = Job(**json.loads(sys.stdin.readline())), Order()
    threading.Thread(target=_listen, args=[ending], daemon=True).start()
    try:
        upload(given, ending)
        os._exit(0)
    except Exception as error:
        logging.exception("the upload failed")
        _report(failure=" ".join(str(error).split())[:300] or repr(error))
    finally:
        os._exit(1)  # at a normal exit, W&B would mark a failed upload as finished
