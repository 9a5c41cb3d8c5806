"""The real W&B client, offline or against a fake server on loopback."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pytest
from PIL import Image
from support import processes
from support.faults import is_gone
from support.wandb_offline import read_offline_run
from support.wandb_server import API_KEY, FakeWandb, ServedRun
from support.warm import PYTHON

from chancezero.configs.schema import WandbConfig
from chancezero.errors import RunError, UsageError
from chancezero.runs.folder import _new_record
from chancezero.tracking import tracker, wandb_settings
from chancezero.tracking.metrics_log import MetricsLog
from chancezero.tracking.tracker import Tracker, check_wandb, sync
from chancezero.wording import command_line

RUN_ID = "run1"
RUN_CONFIG = {"game": "2048", "net": {"widths": [64, 32]}}


@pytest.fixture(autouse=True)
def server(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, _warm_children: None
) -> Iterator[FakeWandb]:
    """The only server that W&B knows, for a user who is not logged in."""
    for name in [name for name in os.environ if name.startswith(("WANDB_", "XDG_", "NETRC"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("WANDB__FILE_STREAM_TRANSMIT_INTERVAL", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tracker, "CLOSE_SECONDS", processes.PATIENCE)
    monkeypatch.setattr(tracker, "CONNECT_SECONDS", processes.PATIENCE)
    with FakeWandb() as fake:
        monkeypatch.setenv("WANDB_BASE_URL", fake.url)
        yield fake


@pytest.fixture
def _logged_in(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WANDB_API_KEY", API_KEY)
    monkeypatch.setattr(wandb_settings, "_logged_in", lambda: True)  # saves imports of wandb


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    folder = tmp_path / "my run"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


class Training:
    """Uses a tracker as the driver does."""

    def __init__(self, folder: Path, keep_rows: int = 0, **settings: Any) -> None:
        self.said: list[str] = []
        self.model = folder / "model.safetensors"
        self.metrics = MetricsLog(folder / "metrics.jsonl", keep_rows)
        self.tracker = Tracker(
            WandbConfig(**settings), folder, RUN_ID, RUN_CONFIG, self.said.append
        )

    def log(self, *positions: int, **values: Any) -> None:
        for count in positions:
            row = {"positions": count, "games": count // 10, "seconds": count / 10, **values}
            self.metrics.append(row)
            self.tracker.announce_row()

    def log_until(self, condition: Callable[[], object]) -> None:
        def log_and_check() -> object:
            self.log(100 * self.metrics.rows)
            return condition()

        wait_until(log_and_check)

    def close(self, error: BaseException | None = None) -> None:
        self.metrics.close()
        self.tracker.close(self.model, error)


def wait_until(condition: Callable[[], object]) -> None:
    assert processes.wait_until(condition)


def served_positions(server: FakeWandb) -> list[int]:
    return [row["positions"] for run in server.runs.values() for row in run.rows]


def served_steps(server: FakeWandb) -> list[int]:
    return [row["_step"] for run in server.runs.values() for row in run.rows]


def log_and_sync(folder: Path, keep_rows: int, *positions: int) -> None:
    training = Training(folder, keep_rows, mode="disabled")
    training.log(*positions)
    training.close()
    sync(WandbConfig(mode="disabled"), folder, RUN_ID, RUN_CONFIG, print)


def wandb_processes(folder: Path) -> list[psutil.Process]:
    """The uploader of the run in `folder`, and what it has started."""
    log, found = str(folder / tracker.LOG_FILE), []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if log in [each.path for each in process.open_files()]:
                found.append(process)
    return found


def test_without_a_login_a_resumed_run_is_whole_offline(
    folder: Path, server: FakeWandb, capfd: pytest.CaptureFixture[str]
) -> None:
    first = Training(folder)
    first.log(100, 150)
    first.close()
    (folder / "media").mkdir()
    Image.new("P", (4, 4)).save(folder / "media" / "best-game.gif")
    training = Training(folder, keep_rows=1, project="p", entity="e", group="g", tags=["a", "b"])
    training.log(200, loss=0.5, scores={"counts": [3, 1], "edges": [0, 10, 20]})
    training.log(200, loss=float("nan"), scores={"counts": [1], "edges": [0, float("inf")]})
    training.close()

    run = read_offline_run(folder)
    assert (run.id, run.name, run.project, run.entity) == (RUN_ID, "my run", "p", "e")
    assert (run.group, run.tags, run.config) == ("g", ["a", "b"], RUN_CONFIG)
    assert [row["positions"] for row in run.rows] == [100, 200, 200]
    assert run.rows[1]["loss"] == 0.5
    assert run.rows[1]["scores"] == {"_type": "histogram", "values": [3, 1], "bins": [0, 10, 20]}
    assert not {"loss", "scores"} & run.rows[2].keys()
    (shown,) = [row["media/best-game"] for row in run.rows if "media/best-game" in row]
    assert shown["size"] == (folder / "media" / "best-game.gif").stat().st_size
    assert run.x_axes["*"] == "positions"
    assert run.artifacts == {"model-run1": {"model.safetensors": len(b"weights")}}
    assert run.finished
    assert training.said == [
        f"W&B is offline. Upload this run at any time with: {command_line('sync', folder)}"
    ]
    assert server.requests == 0
    assert capfd.readouterr() == ("", "")
    assert list(folder.parent.iterdir()) == [folder]  # nothing in the home or working folder


@pytest.mark.parametrize(("mode", "variable"), [("disabled", "online"), ("auto", "disabled")])
def test_disabled_starts_nothing(
    folder: Path, monkeypatch: pytest.MonkeyPatch, mode: str, variable: str
) -> None:
    monkeypatch.setenv("WANDB_MODE", variable)
    training = Training(folder, mode=mode)
    training.log(100)
    training.close()
    assert not (folder / "wandb").exists()
    assert training.said == []


def test_a_resume_from_another_shell_keeps_the_mode(folder, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    Training(folder, mode="auto").close()
    monkeypatch.delenv("WANDB_MODE")
    resumed = Training(folder, mode="auto")
    resumed.log(100)
    resumed.close()
    assert (resumed.said, (folder / "wandb").exists()) == ([], False)


TRAINER = """
import signal, sys, time
from pathlib import Path
from chancezero.configs.schema import WandbConfig
from chancezero.wording import command_line
from chancezero.tracking.tracker import Tracker

for number in signal.SIGINT, signal.SIGTERM:
    signal.signal(number, lambda *_: None)
tracker = Tracker(WandbConfig(), Path(sys.argv[1]), "run1", {"game": "old"}, print)
assert "wandb" not in sys.modules
print("ready", flush=True)
while True:
    tracker.announce_row()
    time.sleep(0.05)
"""


@pytest.mark.usefixtures("_logged_in")
def test_signals_kill_9_and_an_online_resume(folder: Path, server: FakeWandb) -> None:
    earlier = Training(folder, mode="disabled")
    earlier.log(100, 200)
    command = [PYTHON, "-c", TRAINER, str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as trainer:
        try:
            wait_until(lambda: served_positions(server) == [100, 200])
            workers = wandb_processes(folder)
            assert len(workers) >= 2
            os.killpg(trainer.pid, signal.SIGINT)
            os.killpg(trainer.pid, signal.SIGTERM)
            earlier.log(300)
            wait_until(lambda: served_positions(server) == [100, 200, 300])
            assert not is_gone(workers[0])
            # The service must exit even with a request outstanding.
            server.errors["/"], requests = 503, server.requests
            earlier.log(400)
            wait_until(lambda: server.requests > requests)
        finally:
            trainer.kill()
    earlier.close()
    wait_until(lambda: all(map(is_gone, workers)))
    server.errors.clear()

    resumed = Training(folder, keep_rows=1)
    resumed.log(210, 300, 410, 410)
    resumed.close()
    assert resumed.said == [f"W&B run: {server.url}/team/chancezero/runs/{RUN_ID}"]
    assert served_positions(server) == [100, 200, 300, 410, 410]
    assert served_steps(server) == [0, 1, 2, 3, 4]
    assert list(server.runs) == [RUN_ID]
    assert server.runs[RUN_ID].config["game"] == {"value": "2048"}
    assert server.runs[RUN_ID].finished
    assert server.files["model.safetensors"] == b"weights"
    assert server.committed_artifacts == 1


@pytest.mark.usefixtures("_logged_in")
def test_sync_sends_only_what_is_missing(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WANDB_MODE", "offline")

    log_and_sync(folder, 0, 0, 100, 100)
    assert served_positions(server) == [0, 100, 100]
    assert server.files["model.safetensors"] == b"weights"
    log_and_sync(folder, 3, 100, 200)
    assert served_positions(server) == [0, 100, 100, 100, 200]
    log_and_sync(folder, 4, 150)  # ends short of what W&B has
    assert served_positions(server) == [0, 100, 100, 100, 200]
    assert server.runs[RUN_ID].summary["positions"] == 150
    log_and_sync(folder, 5, 180, 250)
    assert served_positions(server) == [0, 100, 100, 100, 200, 250]
    assert served_steps(server) == [0, 1, 2, 3, 4, 5]


@pytest.mark.usefixtures("_logged_in")
def test_a_cursor_out_of_step_with_the_history_costs_no_row(
    folder: Path, server: FakeWandb
) -> None:
    log_and_sync(folder, 0, 100, 200, 200)
    run = server.runs[RUN_ID]
    earlier_summary = dict(run.summary)
    del run.rows[1:]
    run.summary["_step"] = 0
    log_and_sync(folder, 3, 200, 300)
    assert served_positions(server) == [100, 200, 200, 200, 300]
    run.summary = earlier_summary
    log_and_sync(folder, 5, 300)
    assert served_positions(server) == [100, 200, 200, 200, 300, 300]
    assert served_steps(server) == [0, 1, 2, 3, 4, 5]


@pytest.mark.usefixtures("_logged_in")
def test_a_run_whose_steps_were_positions_goes_on(folder: Path, server: FakeWandb) -> None:
    rows = [{"positions": 100, "_step": 100}, {"positions": 200, "_step": 200}]
    rows.append({"positions": 200, "_step": 201})
    server.runs[RUN_ID] = ServedRun(rows=rows, summary=rows[-1])
    log_and_sync(folder, 0, 100, 200, 200, 200, 300)
    log_and_sync(folder, 5, 400)
    assert served_positions(server) == [100, 200, 200, 200, 300, 400]
    assert served_steps(server) == [100, 200, 201, 202, 203, 204]


@pytest.mark.usefixtures("_logged_in")
def test_a_deleted_run_is_uploaded_whole_under_one_new_id(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    for setting in ("MAX", "WAIT_MIN_SECONDS", "WAIT_MAX_SECONDS"):  # it retries a refused id
        monkeypatch.setenv(f"WANDB_X_GRAPHQL_RETRY_{setting}", "1" if setting == "MAX" else "0.01")
    server.deleted.add(RUN_ID)
    log_and_sync(folder, 0, 100, 200)
    (second,) = server.runs
    assert served_positions(server) == [100, 200]
    server.delete(second)
    log_and_sync(folder, 2, 300)
    (third,) = server.runs
    resumed = Training(folder, keep_rows=3)
    resumed.log(400)
    resumed.close()
    assert resumed.said == [f"W&B run: {server.url}/team/chancezero/runs/{third}"]
    assert served_positions(server) == [100, 200, 300, 400]


@pytest.mark.usefixtures("_logged_in")
def test_a_failed_run_shows_as_failed_also_after_a_sync(folder: Path, server: FakeWandb) -> None:
    training = Training(folder)
    training.log(100)
    training.close(RunError("the disk is full"))
    assert server.runs.pop(RUN_ID).exit_code == 1
    sync(WandbConfig(), folder, RUN_ID, RUN_CONFIG, print)
    assert server.runs[RUN_ID].exit_code == 1


@pytest.mark.parametrize(
    ("error", "stopped", "exit_code"),
    [
        (None, False, 0),
        (UsageError(), False, 1),
        (None, True, 255),
        (RunError(), True, 255),
        (KeyboardInterrupt(), False, 255),
        (SystemExit(143), False, 255),
    ],
)
def test_how_a_run_ended_is_kept(
    folder: Path, error: BaseException | None, stopped: bool, exit_code: int
) -> None:
    def kept() -> int:
        return json.loads((folder / "wandb.json").read_text())["exit_code"]

    running = Tracker(WandbConfig(mode="disabled"), folder, RUN_ID, RUN_CONFIG, print)
    assert kept() == 255  # as kill -9 would leave it
    running.close(None, error, stopped=stopped)
    assert kept() == exit_code


def test_the_first_shells_variables_last_and_typed_keys_win(
    folder: Path, server: FakeWandb, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with monkeypatch.context() as first_shell:
        for name, value in {
            "PROJECT": "tiles",
            "ENTITY": "lab",
            "NAME": "first try",
            "RUN_GROUP": "untyped",
            "TAGS": "a, b,",
            "NOTES": "wider net",
            "JOB_TYPE": "train",
            "DIR": "scratch",
        }.items():
            first_shell.setenv(f"WANDB_{name}", value)
        first = Training(folder, group="typed")
        first.log(100)
        first.close()
    assert read_offline_run(tmp_path / "scratch").name == "first try"

    monkeypatch.chdir(folder)
    monkeypatch.setenv("WANDB_API_KEY", f"{API_KEY}\n")  # as in a secret made from a file
    monkeypatch.setenv("WANDB_PROJECT", "other")
    monkeypatch.setenv("WANDB_RUN_ID", "")
    check_wandb(WandbConfig(mode="online"))
    resumed = Training(folder, keep_rows=1, group="typed")
    resumed.close()
    assert server.runs[RUN_ID].labels == {
        "project": "tiles",
        "entity": "lab",
        "displayName": "first try",
        "groupName": "typed",
        "tags": ["a", "b"],
        "notes": "wider net",
        "jobType": "train",
    }
    assert resumed.said == [
        f"WANDB_PROJECT is not used: {folder / 'wandb.json'} keeps 'tiles'.",
        f"W&B run: {server.url}/lab/tiles/runs/{RUN_ID}",
    ]
    assert len(list(tmp_path.glob("scratch/wandb/run-*"))) == 1
    assert not list(folder.glob("wandb/*run-*"))


@pytest.mark.usefixtures("_logged_in")
def test_a_variable_places_a_run_only_until_it_is_uploaded(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    Training(folder, mode="disabled").close()
    monkeypatch.setenv("WANDB_PROJECT", "tiles")
    sync(WandbConfig(), folder, RUN_ID, RUN_CONFIG, print)
    assert server.runs[RUN_ID].labels["project"] == "tiles"
    monkeypatch.setenv("WANDB_ENTITY", "lab")
    said = Training(folder, mode="disabled").said
    assert said == [f"WANDB_ENTITY is not used: {folder / 'wandb.json'} keeps 'team'."]


def test_a_new_run_takes_the_given_id(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WANDB_RUN_ID", "job-17")
    assert _new_record()["id"] == "job-17"


@pytest.mark.parametrize("content", ["{", "[]"])
def test_a_damaged_file_of_settings_is_named(folder: Path, content: str) -> None:
    (folder / "wandb.json").write_text(content)
    with pytest.raises(UsageError, match=r"wandb\.json.*Repair or delete it"):
        Tracker(WandbConfig(), folder, RUN_ID, RUN_CONFIG, print)


@pytest.mark.usefixtures("_logged_in")
def test_every_row_arrives_after_a_bad_key_and_a_crash(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(tracker, "FIRST_RETRY_SECONDS", 0.0)
    server.errors["/"] = 401
    training = Training(folder)
    training.log_until(lambda: training.said)
    assert "401" in training.said[0]
    server.errors.clear()
    training.log_until(lambda: served_positions(server))

    (service,) = [each for each in wandb_processes(folder) if each.name() == "wandb-core"]
    service.kill()
    training.log_until(lambda: len(training.said) == 4)
    training.close()
    assert served_positions(server) == list(range(0, 100 * training.metrics.rows, 100))
    assert [message[:7] for message in training.said] == ["W&B fai", "W&B run"] * 2


@pytest.mark.usefixtures("_logged_in")
def test_close_gives_up_during_an_outage(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(tracker, "CLOSE_SECONDS", 0.5)
    training = Training(folder)
    training.log_until(lambda: served_positions(server))
    server.errors["/"] = 503
    workers = wandb_processes(folder)
    for each in workers:  # so that a call that waited for the uploader would never return
        if each.name() != "wandb-core":
            each.suspend()
    training.log(1_000_000)
    training.close()
    assert "(not finished after" in training.said[-1]
    assert training.said[-1].endswith(f"Upload the rest with: {command_line('sync', folder)}")
    assert workers
    wait_until(lambda: all(map(is_gone, workers)))


@pytest.mark.usefixtures("_logged_in")
@pytest.mark.parametrize(
    ("path", "cause"), [("/file_stream", "refused the metrics"), ("/storage/model", "uploadFiles")]
)
def test_close_tells_of_a_refused_upload(
    folder: Path, server: FakeWandb, path: str, cause: str
) -> None:
    server.errors[path] = 403
    training = Training(folder)
    training.log(100)
    training.close()
    assert training.said[-1].startswith("W&B does not have the whole run")
    assert cause in training.said[-1]


def test_an_unwritable_wandb_folder_stops_nothing(folder: Path) -> None:
    (folder / "wandb").touch()
    training = Training(folder)
    training.log(100, 200)
    training.close()
    assert [message[:10] for message in training.said] == ["W&B failed", "W&B does n"]


def test_sync_needs_a_login_and_a_server(
    folder: Path, server: FakeWandb, monkeypatch: pytest.MonkeyPatch
) -> None:
    (folder / "metrics.jsonl").write_text('{"positions": 1}\n')
    with pytest.raises(UsageError, match="wandb login"):
        sync(WandbConfig(), folder, RUN_ID, RUN_CONFIG, print)
    monkeypatch.setenv("WANDB_API_KEY", API_KEY)
    monkeypatch.setattr(tracker, "CONNECT_SECONDS", 0.5)
    server.errors["/"] = 503
    with pytest.raises(RunError, match="upload to W&B failed") as failure:
        sync(WandbConfig(), folder, RUN_ID, RUN_CONFIG, print)
    assert "not finished after" not in str(failure.value)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (WandbConfig(project="team/project"), "wandb.project"),
        (WandbConfig(project="p" * 129), "wandb.project"),
        (WandbConfig(tags=["fine", "t" * 65]), "wandb.tags"),
        (WandbConfig(tags=[""]), "wandb.tags"),
        (WandbConfig(mode="online"), "not logged in"),
    ],
)
def test_check_refuses(config: WandbConfig, cause: str) -> None:
    with pytest.raises(UsageError, match=cause):
        check_wandb(config)


@pytest.mark.parametrize(
    ("name", "value"), [("WANDB_PROJECT", "a/b"), ("WANDB_RUN_ID", "a:b"), ("WANDB_TAGS", "t" * 65)]
)
def test_check_names_the_variable(monkeypatch: pytest.MonkeyPatch, name: str, value: str) -> None:
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name):
        check_wandb(WandbConfig())


def test_check_finds_a_netrc_login_without_the_network(tmp_path: Path, server: FakeWandb) -> None:
    netrc = tmp_path / ".netrc"
    netrc.write_text(f"machine {server.url.removeprefix('http://')} login u password {API_KEY}\n")
    check_wandb(WandbConfig(mode="online", project="p" * 128, tags=["t" * 64]))
    assert server.requests == 0
    assert list(tmp_path.iterdir()) == [netrc]
