"""Plays the games that a sweep's cells lack, on whichever devices are the faster."""

import time
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module

from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.sweeps.folder import Cell, Record
from chancezero.evaluation.sweeps.labels import grouped, printable
from chancezero.evaluation.sweeps.plan import Playable, SweepPlan
from chancezero.hardware import Resources
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.evaluating.task_pool import Job, TaskPool, room_for
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display
from chancezero.wording import clock, counted, warn


def play_missing(
    plan: SweepPlan, record: Record, address: str | None, own_gpus: int, display: Display
) -> None:
    """Leaves the cells in `record`, with the error of any that failed."""
    wanted, folder = plan.settings.resources, plan.folder
    # This solves a game now, while Ctrl-C can still end that.
    playables = [each for _, each in plan.cells(own_gpus) if each]
    room = room_for(each.shared_bytes() for each in playables)
    parts = {part for each in playables for part in each.cell.code}
    with deferred_signals() as stop, display, ExitStack() as stack:
        ray = partial(open_ray, say=display.say, logs=folder.logs, shared_bytes=room, stop=stop)

        @cache  # a sweep that has all its games starts no Ray
        def cluster() -> Cluster:
            return stack.enter_context(ray(address, wanted.cpus, wanted.gpus, settings=parts))

        # Which cells get a GPU, and so which games are missing, depends on the cluster.
        gpus = cluster().resources.gpus if address else own_gpus
        if unmeasured := plan.unmeasured(gpus):
            plan.faster |= measure_devices(unmeasured, cluster().resources, display, stop)
        planned = plan.cells(gpus)
        record.cells = [cell for cell, _ in planned]
        folder.write_record(record)
        if jobs := _jobs(plan, planned, record.launch["commit"], display):
            _play(plan, record, jobs, cluster(), display, stop)


def measure_devices(
    playables: list[Playable], hardware: Resources, display: Display, stop: StopRequest
) -> dict[str | None, str]:
    """The faster device for each one's `workload`, by timing it on one core and on one GPU."""
    workers = {False: hardware.cpus, True: hardware.gpus}
    jobs = {
        (each.workload, gpu): Job(partial(each.timer, gpu, count), Backlog([range(1)]), gpu)
        for each in playables
        for gpu, count in workers.items()
    }
    pool = TaskPool(jobs.values(), 1, 1, display.say)
    seconds = {job: scores.seconds for arrived in pool.follow(stop) for job, scores in arrived}
    stop.take_effect()

    devices = {}
    for each in playables:
        on_cores, on_gpus = (
            min(count, each.cell.games) / seconds.get(jobs[each.workload, gpu], float("inf"))
            for gpu, count in workers.items()
        )
        devices[each.workload] = "cuda" if on_gpus > on_cores else "cpu"
        why = f"it values {on_cores:,.0f} states a second on the cores, {on_gpus:,.0f} on the GPUs."
        if error := jobs[each.workload, True].error:
            why = "it failed on a GPU: " + str(error).strip().rpartition("\n")[2]
        place = "GPUs" if on_gpus > on_cores else "cores"
        display.say(f"{each.cell.model} plays on the {place}: {why}")
    return devices


def _jobs(
    plan: SweepPlan, planned: list[tuple[Cell, Playable | None]], commit: str, display: Display
) -> dict[Job, list[Cell]]:
    """Cells that differ only in name or in the number of games share a job."""
    jobs, stored, commits = {}, 0, {commit}
    playable = [(cell, each) for cell, each in planned if each]
    for group in grouped(playable, lambda pair: pair[0].key):
        (cell, each), games = group[0], max(cell.games for cell, _ in group)
        gpu, store = cell.device == "cuda", plan.folder.store(cell)
        backlog = Backlog(store.missing(games), each.least[gpu])
        stored += games - backlog.games
        commits.add((store.header() or {}).get("commit", commit))
        if backlog.games:
            jobs[Job(each.load, backlog, gpu, each.shared_bytes())] = [cell for cell, _ in group]
    if len(commits) > 1:
        warn(
            "some stored games were played by another commit of chancezero. They are kept; "
            f"to play them again, delete {plan.folder.stores}."
        )
    missing = counted(sum(job.backlog.games for job in jobs), "game")
    display.say(
        f"{counted(len(playable), 'cell')} in {plan.folder.path}: {missing} to play"
        + (f", {stored:,} stored." if stored else ".")
    )
    return jobs


def _play(
    plan: SweepPlan,
    record: Record,
    jobs: dict[Job, list[Cell]],
    cluster: Cluster,
    display: Display,
    stop: StopRequest,
) -> None:
    start, wanted, unfinished = time.monotonic(), plan.settings.resources, list(jobs)
    pool = TaskPool(jobs, wanted.cpus, wanted.gpus, display.say)
    # SciPy loads while the workers start, and not after the last game.
    import_module("chancezero.evaluation.sweeps.results")
    for arrived in pool.follow(stop):
        for job, scores in arrived:
            about = jobs[job][0].about() | {"commit": record.launch["commit"]}
            plan.folder.store(jobs[job][0]).append(scores, about)
        cluster.nodes()  # raises if one has joined with another version
        for job in [each for each in unfinished if each.ended]:
            unfinished.remove(job)
            first = jobs[job][0]
            name = f"[{len(jobs) - len(unfinished)}/{len(jobs)}] {first.label}"
            name += f" ({printable(str(first.model))})" * first.curve
            if job.error:
                for cell in jobs[job]:
                    cell.error = str(job.error).strip()
                plan.folder.write_record(record)
                display.say(f"{name} failed, and the others go on.")
            elif not display.live:
                display.say(f"{name}: {counted(job.backlog.games, 'game')}")
        if unfinished:
            left = sum(1 - job.backlog.played / job.backlog.games for job in unfinished)
            label, backlog = jobs[unfinished[0]][0].label, unfinished[0].backlog
            games = f"{backlog.played:,} of {backlog.games:,} games"
            display.show(
                1 - left / len(jobs), f"{clock(time.monotonic() - start)} | {label} | {games}"
            )
