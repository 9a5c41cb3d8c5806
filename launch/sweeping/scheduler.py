"""Trains a sweep's runs, several at once, each on its share of the machine or the cluster."""

import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

import psutil

from chancezero.configs.loading import as_overrides
from chancezero.configs.schema import ResourcesConfig
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.evaluation.sweeps.trainings import Training
from chancezero.hardware import Node, claim_resources, free_memory, usable_cpus
from chancezero.launch.clusters.connection import WaitForNodes, open_ray
from chancezero.launch.clusters.status import spell_resources
from chancezero.launch.hosting.survey import usable_nodes
from chancezero.launch.shares import CAN_PIN, SHARE_VARIABLE, Share, ordered_cores
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.sweeping.allocation import Allocation, allocate, find_share
from chancezero.launch.sweeping.run_process import RunProcess
from chancezero.launch.terminal import Display
from chancezero.tracking.wandb_settings import wandb_installed
from chancezero.wording import clock, counted, warn

_POLL_SECONDS = 0.2
_BUSY_PERCENT = 50
# Each of these would make one W&B run of all the sweep's.
_ONE_RUN_VARIABLES = ("WANDB_RUN_ID", "WANDB_NAME", "WANDB_SWEEP_ID", "WANDB_RESUME")


@dataclass(eq=False)
class _Running:
    training: Training
    share: Share
    process: RunProcess
    displaced: bool = False  # whether a node of its share has left


class Scheduler:
    def __init__(
        self, plan: SweepPlan, unfinished: Sequence[Training], address: str | None, display: Display
    ) -> None:
        self._plan, self._unfinished = plan, unfinished
        self._address, self._display = address, display
        self._wanted = wanted = plan.settings.resources
        self._environment = {k: v for k, v in os.environ.items() if k not in _ONE_RUN_VARIABLES}
        if not wandb_installed():
            self._environment["WANDB_MODE"] = "disabled"  # or each run would say so again
        earlier = (each.config.wandb.group for each in plan.trainings if each.begun_with)
        self._group = os.environ.get("WANDB_RUN_GROUP") or next(earlier, None)
        self._group = self._group or plan.folder.path.resolve().name
        self._running: list[_Running] = []
        self._ended = 0
        self._start = time.monotonic()
        self._cores = [] if address or not CAN_PIN else _idlest_cores(wanted.cpus)
        runs = wanted.runs or (None if address or CAN_PIN else 1)
        with self._nodes(None) as nodes:
            self.allocation: Allocation = allocate(
                unfinished, list(plan.trainings), self._usable(nodes()), runs, remote=bool(address)
            )

    def describe(self) -> str:
        runs, at_once = self._unfinished, min(self.allocation.at_once, len(self._unfinished))
        sizes = dict.fromkeys(spell_resources(self.allocation.size(each)) for each in runs)
        text = f"{counted(len(runs), 'run')} to train first, {at_once} at a time, "
        text += f"each on {' or '.join(sizes)}"
        if all(each.config.stop.minutes for each in runs):
            minutes = 0.0
            for stage in self.stages():
                ends = [0.0] * at_once
                for each in stage:
                    ends[ends.index(min(ends))] += each.config.stop.minutes or 0
                minutes += max(ends)
            text += f", for {counted(minutes, 'minute')} at most"
        return f"{text}."

    def stages(self) -> Iterator[list[Training]]:
        """Whole seeds. No games are played while a run trains, since they would take its cores, so
        a stage ends only where that leaves few shares idle."""
        stage: list[Training] = []
        for training in self._unfinished:
            idle = -len(stage) % self.allocation.at_once
            if stage and training.config.seed != stage[-1].config.seed and idle <= len(stage) // 8:
                yield stage
                stage = []
            stage.append(training)
        yield stage

    def train(self, trainings: Sequence[Training]) -> None:
        waiting = deque(trainings)
        with deferred_signals() as stop, self._display, self._nodes(stop) as nodes:
            try:
                self._train(waiting, nodes, stop)
            finally:
                if self._running:
                    self._display.say("Stopping, and saving the runs.")
                for each in self._running:
                    each.process.stop()
                for each in self._running:
                    each.process.wait()

    def _train(
        self, waiting: deque[Training], nodes: Callable[[], list[Node]], stop: StopRequest
    ) -> None:
        wait = WaitForNodes(self._display.say)
        while (waiting or self._running) and not stop:
            there = nodes()
            for each in list(self._running):
                self._follow(each, there, waiting)
            while waiting and len(self._running) < self.allocation.at_once and not stop:
                size, taken = self.allocation.size(waiting[0]), [r.share for r in self._running]
                if (share := find_share(size, self._usable(there), taken)) is None:
                    break
                self._begin(waiting.popleft(), share, there)
            stuck = waiting and not self._running and not stop
            wait.note(f"has no room for a run of {spell_resources(size)}" if stuck else None)
            total = len(self._unfinished)
            self._display.show(
                self._ended / total,
                f"{clock(time.monotonic() - self._start)} | {self._ended} of {total} runs done",
                [f"{self._name(r.training)}: {r.process.last_line}" for r in self._running],
            )
            time.sleep(_POLL_SECONDS)

    def _begin(self, training: Training, share: Share, nodes: list[Node]) -> None:
        size, name = self.allocation.size(training), self._name(training)
        by_id = {node.id: node for node in nodes}
        environment, cores, where = dict(self._environment), None, ""
        if self._address:
            parts = {
                key: asdict(replace(part, whole=len(part.cores) == by_id[key].cpus))
                for key, part in share.items()
            }
            environment[SHARE_VARIABLE] = json.dumps(parts)
            where = f" On {', '.join(by_id[key].name for key in share)}."
        else:
            (part,) = share.values()
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(map(_visible_gpu, part.gpus))
            if self._cores and size.cpus < usable_cpus():
                cores = [self._cores[place] for place in part.cores]
        number = self._unfinished.index(training) + 1
        self._display.say(f"Run {number} of {len(self._unfinished)}: {name}.{where}")
        wandb = training.config.wandb
        tracking = {"wandb.name": wandb.name or name, "wandb.group": wandb.group or self._group}
        address = ["--address", self._address] if self._address else []
        log = self._plan.folder.logs / f"{training.folder.name}.log"
        try:
            words = training.words(*as_overrides(tracking))
            words += [
                *as_overrides({"resources": asdict(size)}),
                f"--run={training.folder}",
                *address,
            ]
            process = RunProcess(words, log, environment, cores)
        except (RunError, UsageError) as error:
            self._end(training, str(error))
        else:
            self._running.append(_Running(training, share, process))

    def _follow(self, running: _Running, nodes: list[Node], waiting: deque[Training]) -> None:
        training, process, name = running.training, running.process, self._name(running.training)
        if not running.displaced and running.share.keys() - {node.id for node in nodes}:
            self._display.say(f"A node of {name} has left. It goes on once a whole share is free.")
            running.displaced = True
            process.stop()
        status = process.status  # first, so that no line comes after those read
        for line in process.new_lines():
            if not self._display.live or line.startswith(("warning:", "W&B")):
                self._display.say(f"[{name}] {line}")
        if status is not None:
            process.stop()
            self._running.remove(running)
            if status and running.displaced:
                waiting.appendleft(training)
            else:
                self._end(training, process.failure() if status else None)

    def _end(self, training: Training, error: str | None) -> None:
        self._ended += 1
        if error:
            self._display.say(f"{training.folder} failed, and the sweep goes on: {error}")
        self._plan.open_trained(training, error and f"training failed: {error}")

    def _name(self, training: Training) -> str:
        return f"{self._plan.run_labels[training.folder]}, seed {training.config.seed}"

    def _usable(self, nodes: list[Node]) -> list[Node]:
        return usable_nodes(nodes, ResourcesConfig(self._wanted.cpus, self._wanted.gpus))

    @contextmanager
    def _nodes(self, stop: StopRequest | None) -> Iterator[Callable[[], list[Node]]]:
        cpus, gpus = self._wanted.cpus, self._wanted.gpus
        if self._address is None:
            here = claim_resources(cpus, gpus, warn)
            node = Node("", "this machine", "", here.cpus, here.gpus, free_memory(), True)
            yield lambda: [node]
            return
        # Nodes are given time to come, up to the largest share that is known already.
        known = [each.begun_with or each.resources for each in self._unfinished]
        cpus = cpus or max(each.cpus or 1 for each in known)
        gpus = max(each.gpus or 0 for each in known) or None if gpus is None else gpus
        with open_ray(self._address, cpus, gpus, say=self._display.say, stop=stop) as cluster:
            yield cluster.nodes


def _idlest_cores(count: int | None) -> list[int]:
    """A sweep that takes only some of the cores leaves other jobs theirs."""
    cores = ordered_cores()
    if (count or usable_cpus()) < len(cores):
        loads = dict(enumerate(psutil.cpu_percent(_POLL_SECONDS, percpu=True)))
        cores.sort(key=lambda core: loads.get(core, 0) > _BUSY_PERCENT)
    return cores


def _visible_gpu(place: int) -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[place].strip() if visible else str(place)
