"""Jobs on a Ray that their caller opened, whose hardware is not this machine's."""

import os
from contextlib import contextmanager

import pytest
import ray
from support.command import TINY

import chancezero
from chancezero import hardware
from chancezero.errors import UsageError
from chancezero.hardware import Resources
from chancezero.launch.clusters import ray_start
from chancezero.launch.clusters.connection import live_nodes, open_ray, working_gpus

pytestmark = pytest.mark.usefixtures("_warm_children")
CORES = hardware.usable_cpus() + 1


@contextmanager
def callers_ray(resources, *, by_chancezero):
    with pytest.MonkeyPatch.context() as patch:
        if not by_chancezero:
            patch.setattr(ray_start, "VERSION_LABEL", "another-program")
        patch.setenv("CUDA_VISIBLE_DEVICES", "90,91")  # which no machine has
        with ray_start.embedded_ray(resources):
            yield


class TestWithGpusThatAreOnlyNumbers:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def _ray():
        with callers_ray(Resources(CORES, 2), by_chancezero=False):
            yield

    def test_they_are_left_out_with_the_node_and_the_cause(self, capsys):
        with open_ray(None, None, None, say=pytest.fail) as cluster:
            (node,) = cluster.nodes()
        assert cluster.resources == Resources(node.cpus, node.gpus) == Resources(CORES, 0)
        (warning,) = capsys.readouterr().err.splitlines()
        assert f"the GPUs of the node {node.name} (127.0.0.1) are left out" in warning
        assert "CUDA" in warning

        assert [each.gpus for each in live_nodes()] == [0]
        task = ray.remote(num_gpus=1)(lambda: None)
        kept_away, other = task.options(label_selector=working_gpus()).remote(), task.remote()
        ray.get(other, timeout=60)
        assert ray.wait([kept_away], timeout=1)[0] == []

    @pytest.mark.parametrize("address", [None, "auto"])
    def test_asking_for_one_is_refused_without_a_wait(self, address):
        with (
            pytest.raises(UsageError, match=r"needs .* 1 GPU, .* the GPUs of \S+ do not work"),
            open_ray(address, None, 1, say=pytest.fail),
        ):
            pass

    def test_a_job_without_gpus_takes_all_the_cores_and_hears_nothing(self, capsys):
        summary = chancezero.evaluate("2048-2x2", "greedy", "score", games=1, cpus=CORES)
        assert summary["games"] == 1
        assert "GPU" not in capsys.readouterr().err

    def test_a_task_can_tell_the_nodes_devices_from_its_own(self):
        @ray.remote(num_gpus=1)
        def look():
            return os.environ["CUDA_VISIBLE_DEVICES"], ray_start.visible_gpus_of_node()

        assert ray.get(look.remote(), timeout=60) in [("90", "90,91"), ("91", "90,91")]


def test_the_gpus_of_a_node_that_chancezero_started_are_not_probed_again():
    with (
        callers_ray(Resources(1, 2), by_chancezero=True),
        open_ray(None, None, None, say=pytest.fail) as cluster,
    ):
        assert cluster.resources == Resources(1, 2)


def test_a_run_on_a_gpu_machine_fits_a_ray_without_gpus(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(hardware, "usable_gpus", lambda *_: 1)
    short = [*TINY, "stop.games=1", "eval.games=0", "eval.final_games=0", "resources.cpus=null"]

    def train(gpus):
        return chancezero.train("2048-alphazero", [*short, f"resources.gpus={gpus}"], run=tmp_path)

    with callers_ray(Resources(1, 0), by_chancezero=False):
        with pytest.raises(UsageError, match="Ray that this program opened has 1 core and no GPU"):
            train(1)
        assert train("null").games >= 1
    assert "1 core, no GPU" in capsys.readouterr().out
