"""`chancezero cluster` and `--address`, on machines that are network namespaces."""

import base64
import json
import os
import re
import shutil
import signal
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.command import CHANCEZERO, PATIENCE, TINY, Command, Trained, rows_in
from support.faults import OFTEN, Training, signal_all, table_command, titled
from support.network import socket_calls
from support.nodes import PORT, SUBNET, Network, join_cluster, start_cluster
from support.processes import wait_until

import chancezero
from chancezero import _engine
from chancezero.launch.clusters.node import _NOTICE_SECONDS

EVAL = [*CHANCEZERO, "eval", "--game", "2048-2x2", "--agent", "greedy", "--model", "score"]
ENDLESS_EVAL = [*EVAL, "--games=100000000", "--address=auto"]
CLUSTER = [*CHANCEZERO, "cluster"]
TRAIN = [*CHANCEZERO, "train", "2048-alphazero", *TINY, "resources.cpus=null", "--run", "run"]

# `ray` itself, but for one thing: it is told its address, and so does not look for a way out.
STOCK_RAY = """
import sys
from ray._private import ray_constants, services
from ray.scripts.scripts import main
own = sys.argv.pop(1)
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: own
main()
"""


@pytest.fixture
def network():
    with Network() as network:
        yield network


@pytest.fixture
def cold_network():
    """For what the warm interpreter would hide: traffic, signals and installed code."""
    with Network(cold=True) as network:
        yield network


def status(machine, *words):
    done = machine.run([*CLUSTER, "status", "--json", *words])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def names(machine):
    return [node["name"] for node in status(machine)["nodes"]]


def node_log(machine):
    return (machine.disk / ".chancezero" / "nodes" / machine.name / "node.log").read_text()


def refusal(machine, words, stdin="", **environment):
    done = machine.run(words, stdin, **environment)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def ray_start(machine, *flags, **environment):
    (machine.disk / "ray_bootstrap_config.yaml").write_text("{}")  # or it asks which cloud this is
    done = machine.run(
        [sys.executable, "-c", STOCK_RAY, machine.address, "start", "--num-cpus=1", *flags,
         f"--node-ip-address={machine.address}", "--disable-usage-stats"],
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_REPORT_URL="off",
        **environment,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr


def other_version(machine):
    """The environment in which the machine has a chancezero with one more line."""
    package = machine.disk / "other" / "chancezero"
    shutil.copytree(Path(chancezero.__file__).parent, package)
    with (package / "errors.py").open("a") as source:
        print("# changed", file=source)
    shutil.copy(_engine.__file__, package)
    # An editable install's import hook would come before PYTHONPATH.
    (package.parent / "sitecustomize.py").write_text(
        "import sys\n"
        "sys.meta_path[:] = [f for f in sys.meta_path if 'chancezero' not in f.__module__]"
    )
    return {"PYTHONPATH": str(package.parent)}


def traced(machine, name, words):
    """strace stays until the node has ended."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    trace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=bind,connect", "--signal=none"]
    return Command(machine.command([*trace, "-o", f"{name}.trace", *words]), machine.disk)


def calls(machine):
    return socket_calls("".join(path.read_text() for path in machine.disk.glob("*.trace")))


def packets_for_outside(machine):
    """Counted, although there is no route for them."""
    titles, counts = machine.run(["grep", "^Ip:", "/proc/net/snmp"]).stdout.splitlines()
    return int(dict(zip(titles.split(), counts.split(), strict=True))["OutNoRoutes"])


def is_up(machine):
    with suppress(FileNotFoundError):
        return "In the cluster" in node_log(machine)


def test_by_default_a_cluster_stays_on_loopback(cold_network):
    a = cold_network.add("a")
    with traced(a, "head", [*CLUSTER, "start", "--block"]) as head:
        head.wait_for(lambda: is_up(a))
        with traced(a, "eval", [*EVAL, "--address", "auto"]) as evaluation:
            assert evaluation.finish().status == 0
        assert a.run([*CLUSTER, "stop"]).returncode == 0
        assert "Only this machine can reach it" in head.finish().output

    assert len(calls(a)) > 10
    assert {host for _, host, _ in calls(a)} <= {"127.0.0.1", "::1"}
    assert packets_for_outside(a) == 0
    assert a.leftovers() == []


def test_the_printed_line_joins_and_nothing_leaves_the_cluster_or_shows_the_token(cold_network):
    a, b = cold_network.add("a"), cold_network.add("b")
    started = a.run([*CLUSTER, "start", "--listen", "a", "--cpus", "0"])
    (line,) = [line for line in started.stdout.splitlines() if "| chancezero" in line]
    assert a.run([*CLUSTER, "stop"]).returncode == 0

    # The stand-in for ssh has the head's token, and insists on being asked for that file.
    (b.disk / "given").write_text(a.token)
    asked = f"{a.address} cat {a.disk}/.chancezero/token"
    paste = f"""
    ssh() {{ test "$*" = "{asked}" && cat given && rm given; }}
    chancezero() {{ "{sys.executable}" -m chancezero "$@" --cpus 1; }}
    {line}
    """
    outputs = [started.stdout, started.stderr]
    with traced(a, "head", [*CLUSTER, "start", "--listen", "a", "--cpus", "0", "--block"]) as head:
        head.wait_for(lambda: is_up(a))
        with traced(b, "node", ["bash", "-c", paste]) as node:
            node.wait_for(lambda: is_up(b))
            train = [*TRAIN, "wandb.mode=offline", "--address", "auto"]
            with traced(a, "train", train) as training:
                training.wait_for(lambda: rows_in(a.disk / "run") and status(b)["runs"])
                (run,), shown = status(b)["runs"], b.run([*CLUSTER, "status"]).stdout
                for process in a.processes() + b.processes():
                    with suppress(psutil.Error):
                        outputs += [*process.cmdline(), *process.environ().values()]
                (driver,) = [each for each in a.processes() if each.cmdline() == train]
                driver.terminate()
                trained = training.finish()
            assert status(a)["runs"] == []
            assert a.run([*CLUSTER, "stop"]).stdout == f"Stopped the cluster at {a.address}:6379.\n"
            ends = [trained, node.finish(), head.finish()]

    assert trained.status == 143, trained.errors
    assert {"self-play", "replay", "learner"} <= {role["role"] for role in run["roles"]}
    assert re.search(r"^  b .*self-play", shown, re.MULTILINE)
    assert (a.leftovers(), b.leftovers()) == ([], [])
    for machine in (a, b):
        reached = {host for call, host, _ in calls(machine) if call == "connect"}
        assert a.address in reached
        assert reached <= {a.address, b.address, "127.0.0.1", "::1"}
        assert 53 not in {port for _, _, port in calls(machine)}
        assert packets_for_outside(machine) == 0
        assert machine.run(["find", "/tmp", "-maxdepth", "1", "-name", "ray*"]).stdout == ""
        files = [path for path in machine.disk.rglob("*") if path.is_file()]
        (holder,) = [path for path in files if a.token.encode() in path.read_bytes()]
        assert (holder.name, stat.S_IMODE(holder.stat().st_mode)) == ("token", 0o600)
    outputs += [text for end in ends for text in (end.output, end.errors)]
    assert not any(a.token in text for text in outputs)


def test_an_evaluation_waits_for_a_node_and_plays_as_on_one_machine(network):
    a, b = network.add("a"), network.add("b")
    start_cluster(a, cpus=1)
    two = [*EVAL, "--cpus", "2", "--json", "--address", "auto"]
    assert "needs 2 cores and no GPU, and no node joined in 0:00" in refusal(
        a, two, CHANCEZERO_WAIT_SECONDS="0"
    )

    said = a.disk / "said"
    with Command(a.command(["sh", "-c", 'exec "$@" 2>said', "sh", *two]), a.disk) as evaluation:
        evaluation.wait_for(lambda: said.exists() and said.read_text())
        join_cluster(b, a, cpus=1)
        there = json.loads(evaluation.finish().output)
    assert re.match(
        r"The cluster has 1 core .* needs 2 cores .* Waiting up to [45]:\d\d", said.read_text()
    )
    here = json.loads(a.run([*EVAL, "--cpus", "1", "--json"]).stdout)
    assert (there["mean"], there["moves"]) == (here["mean"], here["moves"])


def test_a_node_gets_a_users_modules_and_is_named_if_it_cannot_import_them(network):
    a, b = network.add("a"), network.add("b")
    start_cluster(a, cpus=0)
    join_cluster(b, a, cpus=1)
    examples = Path(chancezero.__file__).resolve().parents[2] / "examples"
    shutil.copy(examples / "pig.py", a.disk)
    shutil.copy(examples / "gumbel.py", a.disk)
    (a.disk / "mine.py").write_text(
        "import chancezero, gumbel\n"
        "class Mine(gumbel.Gumbel): pass\n"
        "class Zero(chancezero.AlphaZero): pass\n"
    )
    mine = ["algorithm.name=mine:Zero", "stop.games=20", "eval.games=0", "eval.final_games=0"]
    trained = a.run([*TRAIN, *mine, "--address", "auto"])
    assert trained.returncode == 0, trained.stderr
    play = [*CHANCEZERO, "eval", "--game=pig:Pig", "--agent=mine:Mine", "--model=score", "--json"]
    played = a.run([*play, "--games=5", "--address", "auto"])
    assert (played.returncode, json.loads(played.stdout)["games"]) == (0, 5), played.stderr

    (a.disk / "site-packages").mkdir()
    (a.disk / "gumbel.py").rename(a.disk / "site-packages" / "gumbel.py")
    said = refusal(a, [*play, "--address", "auto"], PYTHONPATH=str(a.disk / "site-packages"))
    assert f"the node b ({b.address}) cannot import your module mine" in said
    assert "No module named 'gumbel'" in said


def test_an_evaluation_that_loses_its_last_core_does_not_wait_for_ever(network):
    a, b = network.add("a"), network.add("b")
    start_cluster(a, cpus=0)
    join_cluster(b, a, cpus=1)
    with Command(a.command(ENDLESS_EVAL, CHANCEZERO_WAIT_SECONDS="2"), a.disk) as evaluation:
        evaluation.wait_for(lambda: titled(b.processes(), "ray::_Evaluator.play"))
        b.kill()
        ended = evaluation.finish()
    assert ended.status == 1
    assert "The cluster has no core left. Waiting up to 0:02 for a node.\n" in ended.errors
    assert "error: the cluster has no core left, and no node joined in 0:02." in ended.errors


def test_a_wrong_token_a_dead_address_and_a_stranger_are_named(cold_network):
    a, b = cold_network.add("a"), cold_network.add("b")
    address = start_cluster(a, cpus=1)
    join = [*CLUSTER, "join", address, "--token-file", "-"]
    with (
        Command(b.command([*EVAL, "--address", f"{SUBNET}99:{PORT}"]), b.disk) as no_machine,
        Command(b.command([*TRAIN, "--address", f"{a.address}:7000"]), b.disk) as no_head,
    ):
        assert "refused the token from standard input" in refusal(b, join, "wrong")
        assert "needs a token" in refusal(b, [*EVAL, "--address", address])
        for command in (no_machine, no_head):
            ended = command.finish()
            assert (ended.status, "no cluster answers at" in ended.errors) == (2, True)

    token = b.disk / ".chancezero" / "token"
    assert not token.parent.exists()
    token.parent.mkdir()
    token.write_text("stale")
    assert f"refused the token from {token}" in refusal(b, [*EVAL, "--address", address])
    token.write_text(a.token)
    assert "--cpus 0" in refusal(b, [*EVAL, "--address", address])
    assert "another version of chancezero" in refusal(b, join, a.token, **other_version(b))
    assert names(a) == ["a"]


def test_stock_ray_works_until_a_node_of_another_version_joins(cold_network):
    a, b = cold_network.add("a"), cold_network.add("b")
    (a.disk / ".ray").mkdir()
    (a.disk / ".ray" / "auth_token").write_text("stock")
    ray_start(a, "--head", "--include-dashboard=false", RAY_AUTH_MODE="token")
    assert "No node" in a.run([*CLUSTER, "stop"]).stdout

    with Command(a.command([*TRAIN, "--address", "auto"]), a.disk) as training:
        training.wait_for(lambda: rows_in(a.disk / "run"))
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "stock"}
        ray_start(b, f"--address={a.address}:{PORT}", **token, **other_version(b))
        ended = training.finish()
    assert ended.status == 2, ended.errors
    cause = f"the node b ({b.address}) has another version of chancezero"
    assert cause in ended.errors
    assert list((a.disk / "run" / "checkpoints").iterdir())
    assert cause in refusal(a, [*EVAL, "--address", "auto"])


def test_a_cluster_without_authentication_works_though_there_is_a_token(cold_network):
    a, b = cold_network.add("a"), cold_network.add("b")
    (a.disk / ".chancezero").mkdir()
    (a.disk / ".chancezero" / "token").write_text("left-by-another-cluster")
    address, unlocked = f"{a.address}:{PORT}", {"RAY_AUTH_MODE": "disabled"}
    ray_start(a, "--head", "--include-dashboard=false", "--num-cpus=0", **unlocked)
    assert f"ray start --address {address}" in refusal(b, [*EVAL, "--address", address])
    ray_start(b, f"--address={address}", **unlocked)
    done = a.run([*EVAL, "--json", "--address", "auto"])
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["games"] == 100


def test_jobs_whose_head_crashes_and_is_started_again_say_so(network):
    a = network.add("a")
    start_cluster(a, cpus=1)
    folder = a.disk / "run"
    train = a.command([*table_command(folder, *OFTEN), "--address=auto"])
    with (
        Command(a.command(ENDLESS_EVAL), a.disk) as evaluation,
        Training(train, folder) as training,
    ):
        evaluation.wait_for(lambda: titled(a.processes(), "ray::_Evaluator.play"))
        training.saves()
        signal_all(titled(a.processes(), "gcs_server"), signal.SIGKILL)
        trained, evaluated = training.finish(), evaluation.finish()
    for ended in (trained, evaluated):
        assert ended.status == 1
        assert ended.errors.startswith("error: Ray's head"), ended.errors
    with Training(train, folder) as training:
        training.says("Resuming")
        training.saves()


def test_sigterm_to_every_process_of_every_node_saves_a_table_from_another_node(cold_network):
    a, b, c = cold_network.add("a"), cold_network.add("b"), cold_network.add("c")
    start_cluster(a, cpus=0)
    join_cluster(b, a, cpus=1)
    folder = a.disk / "run"
    words = [*table_command(folder, "metrics.every_seconds=0.2"), "--address=auto"]
    with Training(a.command(words), folder) as training:
        training.next_row()
        join_cluster(c, a, cpus=0)
        signal_all(c.processes(), signal.SIGTERM)
        assert c.leftovers() == []
        assert "Gave up" not in node_log(c)  # alone, it does not wait for the run
        assert names(a) == ["a", "b"]

        (driver,) = [each for each in a.processes() if each.cmdline() == words]
        (learner,) = titled(b.processes(), "table learner")
        learner.suspend()  # which makes the save a long one
        signal_all(a.processes() + b.processes(), signal.SIGTERM)
        time.sleep(1.5 * _NOTICE_SECONDS)
        assert driver.is_running()
        learner.resume()
        training.process.wait(PATIENCE)
        assert (a.leftovers(), b.leftovers()) == ([], [])
        assert "Gave up" not in node_log(a) + node_log(b)
        trained = Trained.read(folder, training.finish())
    assert (trained.ended.status, trained.ended.errors) == (143, "")
    assert "Stopped and saved" in trained.ended.output
    assert trained.checkpoint.totals.positions == trained.rows[-1]["positions"]


def test_nodes_come_back_after_a_partition_and_to_a_new_head(cold_network):
    a, b = cold_network.add("a"), cold_network.add("b")
    start_cluster(a, b, cpus=1)
    b.cut_off()
    (head,) = titled(a.processes(), "gcs_server")
    flags = dict(word.partition("=")[::2] for word in head.cmdline())
    ray = json.loads(base64.b64decode(flags["--config_list"]))
    check = ray["health_check_period_ms"] + ray["health_check_timeout_ms"]
    assert check * ray["health_check_failure_threshold"] < 30_000  # its own take over a minute
    assert wait_until(lambda: time.sleep(1.5) or names(a) == ["a"])
    b.reconnect()
    assert wait_until(lambda: node_log(b).count("In the cluster") == 2, PATIENCE)
    assert names(a) == ["a", "b"]

    a.kill()
    a.boot()
    start_cluster(a, cpus=1)
    assert wait_until(lambda: node_log(b).count("In the cluster") == 3, PATIENCE)
    assert names(a) == ["a", "b"]

    assert b.run([*CLUSTER, "stop"]).stdout.startswith("Left the cluster")
    assert (b.leftovers(), names(a)) == ([], ["a"])
    (daemon,) = [each for each in a.processes() if "clusters.daemon" in " ".join(each.cmdline())]
    daemon.kill()
    assert a.leftovers() == []


def test_the_slurm_script_saves_requeues_and_then_finishes(cold_network):
    a = cold_network.add("a")
    stand_ins = {
        "chancezero": f'exec "{sys.executable}" -m chancezero "$@"',
        "scontrol": 'echo "$@" >>requeued',
        # The second node shares the home, as on a Slurm cluster.
        "srun": 'while [ "$1" != chancezero ]; do shift; done\n'
        """exec unshare --uts sh -c 'hostname second; exec "$@"' srun "$@" """,
    }
    for name, script in stand_ins.items():
        (a.disk / name).write_text(f"#!/bin/sh\n{script}\n")
        (a.disk / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "2", "SLURMD_NODENAME": "a"}
    slurm["SLURM_CPUS_PER_TASK"] = "1"
    script = Path(chancezero.__file__).parent / "launch" / "templates" / "slurm.sbatch"
    table = ["game=2048-2x2", "stop.minutes=null", "eval.games=0", "eval.final_games=0"]
    table += ["wandb.mode=disabled", "metrics.every_seconds=0.1"]

    def job(*overrides):
        words = ["bash", script, "2048-ntuple", "run", *table, *overrides]
        return Command(a.command(words, PATH=f"{a.disk}:{os.environ['PATH']}", **slurm), a.disk)

    with job() as first:
        first.wait_for(lambda: rows_in(a.disk / "run"))
        (shell,) = psutil.Process(first.process.pid).children()
        shell.send_signal(signal.SIGUSR1)
        stopped = first.finish()
    assert (stopped.status, stopped.leftovers) == (143, []), stopped.errors
    assert "Joined the cluster" in stopped.output
    with job(f"stop.games={rows_in(a.disk / 'run')[-1]['games'] + 100}") as second:
        finished = second.finish()
    assert (finished.status, "Resuming" in finished.output) == (0, True), finished.errors
    assert (a.disk / "requeued").read_text() == "requeue 7\n"
