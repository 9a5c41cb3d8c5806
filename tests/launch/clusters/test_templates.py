"""The cluster templates. KubeRay's schema is not ours to ship: see `KUBERAY_CRD` below."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from importlib import metadata
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml
from support.processes import wait_until

from chancezero.configs.loading import load_config
from chancezero.launch import cli

ROOT = Path(__file__).parents[3]
TEMPLATES = ROOT / "launch" / "templates"

# Each stand-in notes its call. `train` saves on SIGTERM, as the real one does.
STAND_IN = """#!/bin/bash
note() { echo "$*" >>"$HOME/calls"; }
if [ "$1" = train ]; then
  trap 'sleep 0.3; note saved; exit "${AFTER_SIGNAL:-143}"' TERM
fi
note "$(basename "$0")" "$(printf '%q ' "$@")"
case "$(basename "$0") $1 $2" in
  "hostname "*) echo "192.0.2.7 10.0.0.1" ;;
  "chancezero cluster start") mkdir -p "$CHANCEZERO_CLUSTER_DIR"; touch "$CHANCEZERO_CLUSTER_DIR/token" ;;
  "chancezero train "*)
    if [ -n "${STATUS:-}" ]; then exit "$STATUS"; fi
    while :; do sleep 0.05; done ;;
esac
"""  # noqa: E501


class SlurmJob:
    def __init__(self, folder, nodes=3, **environment):
        for name in ("chancezero", "srun", "scontrol", "hostname"):
            (folder / name).write_text(STAND_IN)
            (folder / name).chmod(0o755)
        asked = dict(re.findall(r"#SBATCH --(\S+)=(.*)", (TEMPLATES / "slurm.sbatch").read_text()))
        slurm = {
            "SLURM_JOB_ID": "31234",
            "SLURM_JOB_NUM_NODES": str(nodes),
            "SLURM_CPUS_PER_GPU": asked["cpus-per-gpu"],
            "SLURM_GPUS_ON_NODE": asked["gpus-per-node"],
            "SLURMD_NODENAME": "first",
        }
        self.process = subprocess.Popen(
            ["bash", TEMPLATES / "slurm.sbatch", "2048-alphazero", "my run", "stop.minutes=600"],
            env=os.environ | slurm | {"PATH": f"{folder}:{os.environ['PATH']}"} | environment,
        )

    def calls(self, *start):
        log = Path.home() / "calls"
        calls = map(shlex.split, log.read_text().splitlines() if log.exists() else [])
        return [call for call in calls if call[: len(start)] == list(start)]

    def signal(self, number):
        assert wait_until(lambda: self.calls("chancezero", "train"), 30)
        self.process.send_signal(number)
        return self.process.wait(30)


@pytest.mark.parametrize(
    ("given", "cores"), [({"SLURM_GPUS_ON_NODE": "8"}, 64), ({"SLURM_CPUS_PER_TASK": "6"}, 6)]
)
def test_a_finished_slurm_job_exits_with_0_and_its_commands_are_real(
    tmp_path, processes, given, cores
):
    job = SlurmJob(tmp_path, STATUS="0", **given)
    assert job.process.wait(30) == 0
    assert wait_until(lambda: job.calls("srun"), 30)
    (srun,) = job.calls("srun")
    assert {"--nodes=2", "--exclude=first"} <= set(srun)
    start, train, stop = (cli._parse(call[1:]) for call in job.calls("chancezero"))
    join = cli._parse(srun[srun.index("chancezero") + 1 :])

    assert (start.action, join.action, stop.action) == ("start", "join", "stop")
    assert f"{start.listen}:{start.port}" == join.head == train.address == "192.0.2.7:21234"
    assert (join.block, join.cpus, train.run) == (True, cores, Path("my run"))
    assert load_config(train.config, train.settings).resources.cpus == 3 * cores
    assert job.calls("scontrol") == []
    assert list(Path.home().glob(".chancezero/*")) == []


def test_before_the_time_limit_the_run_is_saved_and_only_then_requeued(tmp_path, processes):
    job = SlurmJob(tmp_path, nodes=1)
    assert job.signal(signal.SIGUSR1) == 143
    assert job.calls()[-3:] == [
        ["saved"],
        ["chancezero", "cluster", "stop"],
        ["scontrol", "requeue", "31234"],
    ]
    assert job.calls("srun") == []


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGTERM, 143), (signal.SIGUSR1, 0), (signal.SIGUSR1, 1)],
    ids=["cancelled", "finished at the limit", "failed to save"],
)
def test_nothing_else_is_requeued(tmp_path, processes, number, status):
    job = SlurmJob(tmp_path, AFTER_SIGNAL=str(status))
    assert job.signal(number) == status
    assert job.calls("saved")
    assert job.calls("scontrol") == []
    assert list(Path.home().glob(".chancezero/*/token")) == []


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_shellcheck_passes_the_slurm_script():
    done = subprocess.run(["shellcheck", TEMPLATES / "slurm.sbatch"], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_rays_launcher_takes_its_config():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((TEMPLATES / "ray-cluster.yaml").read_text())
    validate_config(prepare_config(config))
    with pytest.raises(jsonschema.ValidationError):
        validate_config(prepare_config(config) | {"auth_mode": "password"})


def test_rays_launcher_sends_all_the_sources_and_hashes_nothing_else(tmp_path, monkeypatch):
    from ray.autoscaler._private.util import hash_runtime_conf

    mounts = yaml.safe_load((TEMPLATES / "ray-cluster.yaml").read_text())["file_mounts"]
    linked = {path.name for path in (ROOT / "src" / "chancezero").iterdir() if path.is_symlink()}
    build = {"CMakeLists.txt", "Makefile", "README.md", "constraints.txt", "pyproject.toml"}
    assert linked | build | {"cpp_engine", "scripts", "src"} <= set(mounts.values())
    for there, here in mounts.items():
        assert there == f"~/chancezero/{here}"
        assert (ROOT / here).exists()
        (tmp_path / here).mkdir()

    def digest():
        return hash_runtime_conf(mounts, None, [], generate_file_mounts_contents_hash=True)[1]

    monkeypatch.chdir(tmp_path)
    before = digest()
    for folder in (".venv", "runs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "large").touch()
    assert digest() == before
    (tmp_path / "src" / "new.py").touch()
    assert digest() != before


def ray_job():
    volume, job = yaml.safe_load_all((TEMPLATES / "rayjob.yaml").read_text())
    return volume, job


def test_the_ray_job_trains_into_its_volume():
    claim, job = ray_job()
    options = cli._parse(shlex.split(job["spec"]["entrypoint"])[1:])
    load_config(options.config, options.settings)
    cluster = job["spec"]["rayClusterSpec"]
    head = cluster["headGroupSpec"]["template"]["spec"]
    (volume,), (mount,) = head["volumes"], head["containers"][0]["volumeMounts"]

    assert options.address == "auto"
    assert options.run.is_relative_to(mount["mountPath"])
    assert mount["name"] == volume["name"]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert cluster["rayVersion"].split(".")[:2] == metadata.version("ray").split(".")[:2]


def test_the_ray_job_waits_for_exactly_the_nodes_that_it_asks_for():
    spec = ray_job()[1]["spec"]
    options = cli._parse(shlex.split(spec["entrypoint"])[1:])
    wanted = load_config(options.config, options.settings).resources
    groups = [spec["rayClusterSpec"]["headGroupSpec"], *spec["rayClusterSpec"]["workerGroupSpecs"]]
    pods = [
        group["template"]["spec"]["containers"][0]["resources"]["limits"]
        for group in groups
        for _ in range(group.get("replicas", 1))
    ]
    assert wanted.cpus == sum(int(pod["cpu"]) for pod in pods)
    assert wanted.gpus == sum(int(pod["nvidia.com/gpu"]) for pod in pods)


def test_ray_job_stop_is_told_to_wait_for_a_save():
    source = Path(ray.__file__).parent / "dashboard" / "modules" / "job" / "job_supervisor.py"
    name = "RAY_JOB_STOP_WAIT_TIME_S"
    assert f'"{name}"' in source.read_text()
    head = ray_job()[1]["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    assert {"name": name, "value": "120"} in head["containers"][0]["env"]
    launcher = yaml.safe_load((TEMPLATES / "ray-cluster.yaml").read_text())
    assert f"{name}=120" in launcher["head_start_ray_commands"][-1].split()


def closed(schema):
    """Kubernetes refuses the fields that a schema does not name."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    names_fields = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **schema} if names_fields else schema


@pytest.mark.skipif(
    "KUBERAY_CRD" not in os.environ, reason="needs KubeRay's ray.io_rayjobs.yaml in KUBERAY_CRD"
)
def test_the_ray_job_fits_kuberays_schema():
    definition = yaml.safe_load(Path(os.environ["KUBERAY_CRD"]).read_text())
    (version,) = [each for each in definition["spec"]["versions"] if each["name"] == "v1"]
    schema, (_, job) = closed(version["schema"]["openAPIV3Schema"]), ray_job()
    jsonschema.validate(job, schema)
    job["spec"]["rayClusterSpec"]["headGroupSpec"]["replica"] = 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(job, schema)
