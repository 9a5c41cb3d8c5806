"""The learner role: takes steps on batches from replay."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property

import numpy as np
import torch

from chancezero.arrays import (
    Arrays,
    Metrics,
    Rows,
    States,
    Weights,
    in_parts,
    row_count,
    under_prefix,
    with_prefix,
)
from chancezero.configs.schema import LearnerConfig
from chancezero.errors import diverged
from chancezero.games import engine_game
from chancezero.learner.algorithm import Algorithm
from chancezero.learner.steps import GraphStepper, Named, Stepper
from chancezero.nets.config import NetConfig, all_finite
from chancezero.nets.cuda_graphs import new_stream
from chancezero.nets.evaluators import Backend, NetEvaluator, make_evaluator
from chancezero.nets.modules import load_weights, make_net, weights_of
from chancezero.pending import Deadline
from chancezero.rules import Variant
from chancezero.schedules import scheduled

_WARM_UP_STEPS = 100
# A net whose value is the mean of its quantiles runs away if its targets follow it at once: their
# loss pulls no harder at the end of a game, however wrong, than at any other move.
_TARGET_STEPS = 200
_RECENT_BATCHES = 32  # that `repeats` draws from
_PROBE_STEPS = 200  # between two measurements of the spread of the net's values
_PROBE_STATES, _FEWEST_INPUTS = 256, 16
_MOST_PRETRAINING_THREADS = 16


class Learner:
    """For one thread at a time, but any may take its metrics. On a GPU, `threads` make the examples
    of a request's batches ahead of their steps."""

    def __init__(
        self,
        game: str | Variant,
        net: NetConfig,
        algorithm: Algorithm,
        config: LearnerConfig,
        seed: int,
        *,
        gpu: bool,
        threads: int,
    ) -> None:
        self._torch_computes = not net.native and not gpu
        # Idle threads of PyTorch spin, and would take the cores from the engine's.
        torch.set_num_threads(threads if self._torch_computes else 1)
        torch.manual_seed(seed)
        self._algorithm = algorithm
        self._config = config
        self._net = make_net(engine_game(game), net).to("cuda" if gpu else "cpu")
        self._net.threads = threads
        self._stepper = self._new_stepper()
        self._target_steps = 1
        if net.quantile_outputs:
            self._target_steps = config.target_steps or (1 if net.native else _TARGET_STEPS)
        self._gpu, self._makers = gpu, None
        if gpu:
            torch.backends.cuda.matmul.allow_tf32 = True
            torch.cuda.synchronize()
            self._makers = ThreadPoolExecutor(
                threads, initializer=lambda: torch.cuda.set_stream(new_stream())
            )
        self._steps = self._published = self._next_probe = 0
        self._pretrained = 0  # of a teacher's rows
        self._rate = 0.0
        self._recent: deque[Named] = deque(maxlen=_RECENT_BATCHES)
        self._rng = np.random.default_rng(seed)
        self._history: defaultdict[str, list[float]] = defaultdict(list)
        self._history_lock = threading.Lock()

    def train(self, rows: Rows, progress: float) -> None:
        """On one request of replay, which is `steps_per_publish` batches."""
        staleness = self._steps - rows["version"].mean()
        self._take_steps(self._batches_of(rows), progress)
        self._note({"staleness": staleness})
        if self._steps >= self._next_probe and "state" in rows and not self._algorithm.of_states:
            self._next_probe = self._steps + _PROBE_STEPS
            self._note_spread(rows["state"][:_PROBE_STATES])

    def is_due_to_publish(self) -> bool:
        """True once for each new set of weights that self-play should get."""
        if due := self._steps >= self._published + self._target_steps:
            self._published = self._steps
        return due

    def pretrain(self, rows: Rows, first: int, seconds: float, progress: float, cores: int) -> int:
        """Trains for about this long on a teacher's rows, a whole number of requests, from the
        `first` of its stream. Returns how many it has taken in all. Nothing else runs meanwhile,
        so it works out the targets itself, and PyTorch may have the node's `cores`."""
        if first != self._pretrained:  # it took the place of a learner that had got further
            return self._pretrained
        deadline, threads, game = Deadline(seconds), torch.get_num_threads(), self._net.game
        if self._torch_computes:
            torch.set_num_threads(max(threads, min(cores, _MOST_PRETRAINING_THREADS)))
        for request in in_parts(rows, self._config.request_size):
            net = self._target_net
            if self.is_due_to_publish():
                net.load(self.weights()[0])
            batches = self._batches_of(request)
            targets = [self._algorithm.targets(game, net, each, self._rng) for each in batches]
            self._take_steps(targets, progress)
            self._pretrained += self._config.request_size
            if not deadline.remaining:
                break
        torch.set_num_threads(threads)
        return self._pretrained

    def weights(self) -> tuple[Weights, int]:
        """The weights, and the step that made them."""
        weights = weights_of(self._net)
        self._check(all_finite(weights), "a weight is not finite")
        return weights, self._steps

    def take_metrics(self) -> Metrics:
        """Means since the last call."""
        with self._history_lock:
            history, self._history = self._history, defaultdict(list)
        metrics = {name: float(np.mean(values)) for name, values in history.items()}
        return {**metrics, "steps": self._steps, "learning_rate": self._rate}

    def snapshot(self) -> Arrays:
        snapshot: Arrays = {"steps": np.array(self._steps), **with_prefix("net", self.weights()[0])}
        if self._pretrained:
            snapshot["studied"] = np.array(self._pretrained)
        state = self._stepper.optimizer.snapshot()
        self._check(all_finite(state), "the optimizer's state is not finite")
        return snapshot | with_prefix("optimizer", state)

    def restore(self, snapshot: Arrays) -> None:
        load_weights(self._net, under_prefix("net", snapshot))
        self._stepper = self._new_stepper()
        self._recent.clear()
        self._steps = self._published = int(snapshot["steps"])
        self._pretrained = int(snapshot.get("studied", 0))
        self._stepper.optimizer.restore(under_prefix("optimizer", snapshot))
        if self._gpu:
            torch.cuda.synchronize()

    @cached_property
    def _target_net(self) -> NetEvaluator:
        on_cpu: Backend = "native" if self._net.config.native else "float32"
        net = make_evaluator(self._net.game, self._net.config, "cuda" if self._gpu else on_cpu)
        net.load(self.weights()[0])
        return net

    def _new_stepper(self) -> Stepper:
        # A user's net may have batch statistics, which padding would change.
        capturable = self._algorithm.capturable and not self._net.config.imported
        graphs = self._net.device.type == "cuda" and capturable and not self._config.optimizer
        return (GraphStepper if graphs else Stepper)(self._net, self._algorithm.loss, self._config)

    def _batches_of(self, request: Rows) -> Iterator[Rows]:
        return in_parts(request, row_count(request) // self._config.steps_per_publish)

    def _take_steps(self, batches: Iterable[Rows], progress: float) -> None:
        # The moments of rare features decay into denormals, which are many times slower.
        torch.set_flush_denormal(True)
        upload = self._makers.map if self._makers else map
        in_use = []  # freed early, a batch's memory could be used again while a GPU still reads it
        stream, rate = self._stepper.stream, scheduled(self._config.rates, progress)
        with torch.cuda.stream(stream) if stream else nullcontext():
            for batch in self._with_repeats(upload(self._on_device, batches)):
                in_use.append(batch)
                self._steps += 1
                warmth = min(1, self._steps / _WARM_UP_STEPS)
                self._rate = warmth * rate
                report = self._stepper.step(batch, self._rate)
            # Of the last step only, since reading a scalar waits for a GPU to finish them all.
            scalars = {name: value.item() for name, value in report.items()}
        self._check(math.isfinite(scalars["loss"]), "the loss is not finite")
        self._note(scalars)

    def _on_device(self, batch: Rows) -> Named:
        return self._stepper.upload(self._algorithm.examples(self._net, batch))

    def _with_repeats(self, batches: Iterator[Named]) -> Iterator[Named]:
        """Each comes after some earlier ones, so that a request's last step is on new examples."""
        for batch in batches:
            if self._config.repeats:
                self._recent.append(batch)
                for index in self._rng.integers(len(self._recent), size=self._config.repeats):
                    yield self._recent[index]
            yield batch

    def _note_spread(self, states: States) -> None:
        """Of the values of their moves, if the net can tell enough of those apart."""
        inputs, _, _ = self._net.encode(states)
        if len({row.tobytes() for row in inputs}) >= _FEWEST_INPUTS:
            with torch.no_grad():
                values, _ = self._net.eval()(self._net.tensor(inputs))
            self._net.train()
            self._note({"value_spread": float(values.max() - values.min())})

    def _note(self, scalars: dict[str, float]) -> None:
        with self._history_lock:
            for name, value in scalars.items():
                self._history[name].append(value)

    def _check(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise diverged(f"{otherwise} at step {self._steps}")
