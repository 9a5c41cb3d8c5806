"""The pool's workers, on a Ray that is told of two GPUs. No task opens one."""

import json
import os
import signal
import time
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import ray
from support.processes import wait_until
from support.roles import random_model
from support.sweeps import plan_of

from chancezero.configs.agent_choice import prepare_agent
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.play import play
from chancezero.evaluation.sweeps import plan
from chancezero.hardware import Resources
from chancezero.launch import shares
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.evaluating import task_pool
from chancezero.launch.evaluating.task_pool import Job, TaskPool
from chancezero.launch.signals import StopRequest
from chancezero.launch.sweeping.playing import measure_devices
from chancezero.models import save_model

GAME, AGENT = prepare_agent("2048-2x2", "random", [], None)
PATIENCE = 120


@pytest.fixture(scope="module", autouse=True)
def _ray(_warm_children):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
        with embedded_ray(Resources(2, 2)):
            yield


def job_of(before, games=1, *, gpu=False):
    """Its tasks call `before`, and hand back what that gives in place of their moves."""

    def player(indices):
        return replace(play(GAME, AGENT, 0, indices), moves=before(indices))

    return Job(lambda: player, Backlog([range(games)]), gpu)


def finish(pool):
    arrived = []
    while more := pool.poll(PATIENCE):
        arrived += more
    return arrived


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_worker_keeps_one_gpu_between_tasks_and_one_on_a_core_sees_none():
    def look(_):
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    jobs = [job_of(look, 20, gpu=True), job_of(look, 20, gpu=True), job_of(look, 20)]
    arrived = finish(TaskPool(jobs, None, None))
    on_gpus = {scores.moves for job, scores in arrived if job.gpu}
    on_cores = {scores.moves for job, scores in arrived if not job.gpu}
    assert {seen for _, seen in on_cores} == {""}
    assert {seen for _, seen in on_gpus} <= {"4", "5"}
    assert len(on_gpus) == len(dict(on_gpus)) == len({seen for _, seen in on_gpus})
    assert not dict(on_gpus).keys() & dict(on_cores).keys()
    assert wait_until(lambda: not any(is_running(pid) for pid, _ in on_gpus | on_cores), PATIENCE)


def test_runs_that_share_a_node_keep_to_their_own_core_and_gpu(monkeypatch):
    @ray.remote(num_cpus=0, num_gpus=0.4)
    class Role:
        def look(self):
            return *os.sched_getaffinity(0), os.environ["CUDA_VISIBLE_DEVICES"]

    node, roles, groups = ray.get_runtime_context().get_node_id(), [], []
    for place in (0, 1):
        part = {"cores": [place], "gpus": [place]}
        monkeypatch.setenv(shares.SHARE_VARIABLE, json.dumps({node: part}))
        roles.append(Role.options(scheduling_strategy=shares.strategy_for(node, 0.4)).remote())
        shares.pin(roles[-1], node)
        groups.append(shares._reserved.pop(node))
    (core, gpu), (other_core, other_gpu) = ray.get([each.look.remote() for each in roles])
    for each in groups:
        ray.util.remove_placement_group(each)
    assert [core, other_core] == shares.ordered_cores()[:2]
    assert {gpu, other_gpu} == {"4", "5"}
    arrived = finish(TaskPool([job_of(lambda _: (*os.sched_getaffinity(0),), 9)], None, None))
    assert {scores.moves for _, scores in arrived} == {(other_core,)}


def test_a_kept_worker_serves_the_next_pool_and_ends_when_its_task_is_cancelled(tmp_path):
    def pid_of_a_pool():
        ((_, scores),) = finish(TaskPool([job_of(lambda _: os.getpid())], 1, 0, keep_workers=True))
        return scores.moves

    def spin(_):
        (tmp_path / "begun").touch()
        while True:
            pass

    pid = pid_of_a_pool()
    assert pid_of_a_pool() == pid
    pool = TaskPool([job_of(spin)], 1, 0, keep_workers=True)
    assert wait_until((tmp_path / "begun").exists, PATIENCE)
    pool.cancel()
    assert wait_until(lambda: not is_running(pid), PATIENCE)


@pytest.mark.parametrize(("gpu_seconds", "device"), [(1.0, "cuda"), (3.0, "cpu"), (None, "cpu")])
def test_a_sweep_weighs_one_gpu_against_all_cores(gpu_seconds, device, tmp_path, monkeypatch):
    """The timings are made up: a core takes 8 seconds a state. With None, the GPU fails."""
    time_a_state = plan.time_a_state

    def timed(variant, agent, gpu, *rest):
        scores = time_a_state(variant, agent, False, *rest)
        assert 0 < scores.seconds < 1
        return replace(scores, seconds=float(gpu_seconds) if gpu else 8.0)

    monkeypatch.setattr(plan, "time_a_state", timed)
    monkeypatch.chdir(tmp_path)
    save_model(tmp_path / "net", random_model(GAME.name))
    (playable,) = plan_of("agent: [greedy, mcts]\nmodel: net").unmeasured(1)
    said = []
    chosen = measure_devices(
        [playable], Resources(4, 1), SimpleNamespace(say=said.append), StopRequest()
    )
    assert chosen == {playable.workload: device}
    assert ("failed on a GPU" in said[0]) == (gpu_seconds is None)


def test_a_task_whose_worker_hangs_is_played_by_another(tmp_path, monkeypatch):
    monkeypatch.setattr(task_pool, "OVERDUE_SECONDS", 0.5)
    mark = tmp_path / "hung"

    def hang(indices):
        if 20 in indices and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGSTOP)

    try:
        arrived = finish(TaskPool([job_of(hang, 40)], None, None))
    finally:
        with suppress(ProcessLookupError):
            os.kill(int(mark.read_text()), signal.SIGKILL)
    assert sorted(i for _, scores in arrived for i in scores.results["index"]) == list(range(40))


def test_a_copy_that_fails_leaves_the_task_to_the_other(tmp_path, monkeypatch):
    monkeypatch.setattr(task_pool, "OVERDUE_SECONDS", 0)
    monkeypatch.setattr(task_pool, "_UNKNOWN_TASK_SECONDS", 0)
    first, failures = tmp_path / "first", tmp_path / "failures"

    def slow_or_failing(_):
        if first.exists():
            with failures.open("a") as file:
                file.write("x")
            raise MemoryError
        first.touch()
        while not failures.exists() or failures.read_text() < "xx":  # so the pool has seen one
            time.sleep(0.05)

    job = job_of(slow_or_failing)
    finish(TaskPool([job], 1, None))
    assert (job.error, job.backlog.played) == (None, 1)


def test_a_cuda_fault_is_no_mistake_of_the_users_and_other_jobs_go_on():
    def misreported(text):
        def load(_):
            try:
                raise RuntimeError(text)
            except RuntimeError:
                raise UsageError("the saved weights do not fit") from None

        return job_of(load)

    jobs = [misreported("CUDA error: ECC error"), misreported("size mismatch"), job_of(id)]
    finish(TaskPool(jobs, 1, None))
    assert [type(job.error) for job in jobs] == [RunError, UsageError, type(None)]
    assert "ECC error" in str(jobs[0].error)
    assert jobs[2].backlog.played == 1
