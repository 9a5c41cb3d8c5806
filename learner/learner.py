"""The learner role: trains the net on batches from replay and publishes its weights."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import numpy as np
import torch

from chancezero.arrays import (
    Arrays,
    Metrics,
    Rows,
    Weights,
    row_count,
    select,
    under_prefix,
    with_prefix,
)
from chancezero.configs.schema import LearnerConfig
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.learner.algorithm import Algorithm
from chancezero.learner.steps import GraphStepper, Named, Stepper
from chancezero.nets.config import NetConfig, all_finite
from chancezero.nets.cuda_graphs import new_stream
from chancezero.nets.modules import load_weights, make_net, weights_of
from chancezero.pending import Deadline, Pending
from chancezero.rules import Variant

_WARM_UP_STEPS = 100
# A net whose value is the mean of its quantiles runs away if its targets follow it at once: their
# loss pulls no harder at the end of a game, however wrong, than at any other move.
_TARGET_STEPS = 200
_RECENT_BATCHES = 32  # whose targets are fresh enough to be trained on again
_MOST_STUDY_THREADS = 16


class Learner:
    """`sample` must give `steps_per_publish` batches at once. On a GPU, `threads` make the examples
    of those batches ahead of their steps."""

    def __init__(
        self,
        game: str | Variant,
        net: NetConfig,
        algorithm: Algorithm,
        config: LearnerConfig,
        seed: int,
        *,
        device: str,
        threads: int,
        sample: Callable[[], Pending[Rows]],
        publish: Callable[[Weights, int], None],
    ) -> None:
        gpu = device == "cuda"
        self._torch_computes = not net.native and not gpu
        # Idle threads of PyTorch spin, and would take the cores from the engine's.
        torch.set_num_threads(threads if self._torch_computes else 1)
        torch.manual_seed(seed)
        self._algorithm = algorithm
        self._config = config
        self._sample = sample
        self._publish = publish
        self._net = make_net(engine_game(game), net).to(device)
        self._stepper = self._new_stepper()
        self._target_steps = config.target_steps or (1 if net.native else _TARGET_STEPS)
        self._target = self._net
        if net.quantiles and (self._target_steps > 1 or gpu):
            self._target = make_net(self._net.game, net).to(device).eval()
        self._net.threads = self._target.threads = threads
        self._next_target = 0  # the step at which the copy is due
        self._stream, self._makers = None, None
        if gpu:
            torch.backends.cuda.matmul.allow_tf32 = True
            torch.cuda.synchronize()
            self._stream = new_stream()
            self._makers = ThreadPoolExecutor(
                threads, initializer=lambda: torch.cuda.set_stream(new_stream())
            )
        self._steps = 0
        self._studied = 0  # of a teacher's rows
        self._rate = 0.0
        self._recent: deque[Named] = deque(maxlen=_RECENT_BATCHES)
        self._rng = np.random.default_rng(seed)
        self._batches: Pending[Rows] | None = None
        self._history: defaultdict[str, list[float]] = defaultdict(list)

    def train(self, seconds: float, progress: float) -> None:
        """Trains for this long. A request still under way is picked up by the next call."""
        # The moments of rare features decay into denormals, which are many times slower.
        torch.set_flush_denormal(True)
        deadline = Deadline(seconds)
        self._batches = self._batches or self._sample()
        with suppress(TimeoutError):
            while deadline.remaining:
                rows = self._batches.result(deadline.remaining)
                self._batches = self._sample()
                self._history["staleness"].append(self._steps - rows["version"].mean())
                self._train_on(rows, progress)
                self._publish(*self.weights())

    def study(self, rows: Rows, first: int, seconds: float, progress: float, cores: int) -> int:
        """Trains for about this long on a teacher's rows, a whole number of requests, from the
        `first` of its stream. Returns how many it has studied in all. Nothing else runs meanwhile,
        so PyTorch may have the node's `cores`."""
        if first != self._studied:  # it took the place of a learner that had got further
            return self._studied
        assert self._config.batch is not None
        size, deadline = self._config.batch * self._config.steps_per_publish, Deadline(seconds)
        threads = torch.get_num_threads()
        torch.set_flush_denormal(True)
        if self._torch_computes:
            torch.set_num_threads(max(threads, min(cores, _MOST_STUDY_THREADS)))
        for start in range(0, row_count(rows), size):
            self._train_on(select(rows, slice(start, start + size)), progress)
            self._studied += size
            if not deadline.remaining:
                break
        torch.set_num_threads(threads)
        return self._studied

    def weights(self) -> tuple[Weights, int]:
        """The weights, and the step that made them."""
        weights = weights_of(self._net)
        if not all_finite(weights):
            raise RunError(
                f"training diverged: a weight is not finite at step {self._steps}. "
                "Resume with a lower learner.learning_rate."
            )
        return weights, self._steps

    def take_metrics(self) -> Metrics:
        """Means since the last call."""
        metrics = {name: float(np.mean(values)) for name, values in self._history.items()}
        self._history.clear()
        return {**metrics, "steps": self._steps, "learning_rate": self._rate}

    def snapshot(self) -> Arrays:
        weights, steps = self.weights()
        snapshot: Arrays = {"steps": np.array(steps), **with_prefix("net", weights)}
        if self._studied:
            snapshot["studied"] = np.array(self._studied)
        for name, state in self._stepper.states().items():
            moments = {key: value.to("cpu", copy=True).numpy() for key, value in state.items()}
            snapshot |= with_prefix(f"optimizer/{name}", moments)
        return snapshot

    def restore(self, snapshot: Arrays) -> None:
        load_weights(self._net, under_prefix("net", snapshot))
        self._stepper = self._new_stepper()
        self._recent.clear()
        self._steps = self._next_target = int(snapshot["steps"])
        self._studied = int(snapshot.get("studied", 0))
        for name, state in self._stepper.states().items():
            for key, value in under_prefix(f"optimizer/{name}", snapshot).items():
                state[key] = self._net.tensor(value.copy())

    def _new_stepper(self) -> Stepper:
        # A user's net may have batch statistics, which padding would change.
        graphs = self._net.device.type == "cuda" and not self._net.config.imported
        kind = GraphStepper if graphs else Stepper
        return kind(self._net, self._algorithm.loss, self._config.adam_beta2)

    def _train_on(self, rows: Rows, progress: float) -> None:
        # Freed early, a batch's memory could be used again while a GPU still reads it.
        in_use = []
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            for batch in self._with_repeats(self._batches_of(rows)):
                in_use.append(batch)
                self._steps += 1
                warmth = min(1, self._steps / _WARM_UP_STEPS)
                self._rate = self._config.learning_rate * warmth * (1 - progress)
                report = self._stepper.step(batch, self._rate)
            # Of the last step only, since reading a scalar waits for a GPU to finish them all.
            for name, value in report.items():
                self._history[name].append(value.item())

    def _with_repeats(self, batches: Iterator[Named]) -> Iterator[Named]:
        """Each comes after some earlier ones, so that a request's last step is on new examples."""
        for batch in batches:
            if self._config.repeats:
                self._recent.append(batch)
                for index in self._rng.integers(len(self._recent), size=self._config.repeats):
                    yield self._recent[index]
            yield batch

    def _batches_of(self, rows: Rows) -> Iterator[Named]:
        steps = self._config.steps_per_publish
        size = row_count(rows) // steps
        parts = [select(rows, slice(step * size, (step + 1) * size)) for step in range(steps)]
        if self._makers and self._stream:
            self._update_target()
            self._stream.synchronize()
            yield from self._makers.map(self._batch_of, parts)
            return
        for part in parts:
            self._update_target()
            yield self._batch_of(part)

    def _batch_of(self, rows: Rows) -> Named:
        return self._stepper.upload(self._algorithm.examples(self._target, rows))

    def _update_target(self) -> None:
        if self._target is not self._net and self._steps >= self._next_target:
            self._target.load_state_dict(self._net.state_dict())
            self._next_target = self._steps + self._target_steps
