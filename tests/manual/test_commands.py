"""Every command and code block of the manual, in the order of its pages, with a small budget."""

import os
import re
import shlex
import shutil
import signal
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml
from markdown_it import MarkdownIt
from support.command import PATIENCE, Command
from support.nodes import Network
from support.wandb_server import API_KEY, FakeWandb
from support.warm import PYTHON, warm_python

from chancezero.configs.loading import flatten, load_config
from chancezero.records import load_record

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [
    README,
    *(ROOT / page for page in re.findall(r"^\| \[.*\((.*)\)", README.read_text(), re.M)),
]
HEAD = "192.0.2.1"  # the manual's address of a cluster's head

TRAIN = "stop.minutes=null self_play.games=16 eval.games=0 eval.final_games=1 resources.cpus=1"
TRIAL = {"learner.learning_rate": 0.0005, "net.widths": [192, 32, 32], "replay.capacity": None}
TRIAL |= {"stop.positions": 500, "self_play.games": 16, "eval.final_games": 1}
# What is added to a command that matches. A later setting wins.
BUDGETS = {
    r"chancezero train (?!.*(ntuple|dry-run))": f"{TRAIN} stop.positions={{positions}}",
    r"train .*-classic": "stop.positions=50 search.sims=2 learner.batch=16 eval.final_agent=policy",
    r"train .*(-classic|teacher.agent)": "teacher.games=1 'teacher.agent=uct sims=2'",
    r"train .*(-classic|teacher\.)": "teacher.epochs=0.01",
    r"train 2048-quantile": "eval.final_games=0",
    r"train 2048-ntuple": "stop.games=2 eval.final_games=1 ntuple.coherence=false",
    r"chancezero eval": "--games 1",
    r"eval --game 2048 .*--model (pretrained|heuristic)": "rules.win_tile=64",
    r"chancezero sweep": "games=2 luck=false",
    r"sweep 2048-baselines": "rules.win_tile=32",
    r"sweep agents": "games=1 depth=2 sims=2",
    r"sweep rates": "train.seed=0 train.stop.positions=500 train.self_play.games=16",
    r"chancezero bench": "--seconds 0.01 self_play.games=16 learner.batch=32",
    r"chancezero watch": "--agent greedy --model score",
    r"chancezero ui": "--port 0",
    r"wandb agent": "--count 1",
    r"pip install": "--dry-run --no-index --no-build-isolation",
    r"make train": f'ARGS="{TRAIN} stop.positions=500 --run $RUNS/make"',
    r"make test": "ARGS='tests/test_files.py -n0 -p no:cacheprovider'",
    r"make gpu-check": 'ARGS="--seconds 1 --games 600 --run $RUNS/check"',
}


def blocks():
    """Each as its id, its language and its text. A block of commands gives one for each."""
    seen = set()
    for page in PAGES:
        for token in MarkdownIt().parse(page.read_text()):
            if token.type not in ("fence", "code_block") or token.info == "text":
                continue
            language, texts = token.info or "sh", [token.content]
            if language == "sh":
                lines = token.content.replace("\\\n", "").splitlines()
                texts = [line.partition(" # ")[0].strip() for line in lines]
            for line, text in enumerate(texts, token.map[0] + 1):
                if text not in seen:
                    seen.add(text)
                    yield f"{page.stem}:{line}", language, text


BLOCKS = list(blocks())
ON_A_CLUSTER = [text for *_, text in BLOCKS if re.search("chancezero cluster|--address", text)]
HERE = [pytest.param(*block, id=name) for name, *block in BLOCKS if block[1] not in ON_A_CLUSTER]


def within_budget(command, positions=500):
    added = [words for pattern, words in BUDGETS.items() if re.search(pattern, command)]
    return " ".join([command, *added]).replace("{positions}", str(positions))


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class Reader:
    """Works in one folder that has the examples, and is logged in to a stand-in for W&B."""

    def __init__(self, folder, server):
        self.folder, self.server, self.commands = folder, server, 0
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        (folder / "examples").symlink_to(ROOT / "examples")
        (tools := folder / "tools").mkdir()
        write_script(tools / "python", f'exec {warm_python()} "$@"')
        for name in ("chancezero", "wandb"):
            write_script(tools / name, f'exec {warm_python()} -P -m {name} "$@"')
        root, installed = shlex.quote(str(ROOT)), "-o install -o .venv/done/test-extra"
        write_script(tools / "pip", f'cd {root} && exec {shlex.quote(PYTHON)} -m pip "$@"')
        make = shutil.which("make")
        write_script(tools / "make", f'exec {make} -C {root} {installed} BIN={tools} "$@"')
        self.environment = {
            "PATH": os.pathsep.join([str(tools), os.environ["PATH"]]),
            "RUNS": str(folder / "runs"),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "CXXFLAGS": "-O0",
            "BROWSER": "true",
            "NO_PROXY": "127.0.0.1",
            "WANDB_BASE_URL": server.url,
            "WANDB_API_KEY": API_KEY,
        }

    def run(self, command):
        self.commands += 1  # so that each resume has a later stop
        words = ["sh", "-c", f"exec {within_budget(command, 500 + 50 * self.commands)}"]
        with Command(words, self.folder) as running:
            if serves := command.startswith("chancezero ui"):
                running.wait_for(lambda: re.search(r"http\S+/", running.output))
                with urlopen(re.search(r"http\S+/", running.output)[0]) as page:
                    assert b"<html" in page.read()
                running.signal(signal.SIGINT)
            ended = running.finish(5 * PATIENCE)  # some commands are several jobs
        assert (ended.status, ended.leftovers) == (130 * serves, []), ended.output + ended.errors


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    with FakeWandb() as server:
        yield Reader(tmp_path_factory.mktemp("manual"), server)


def assert_the_sweep_has_its_trial(reader):
    sweep, run = yaml.safe_load(reader.server.sweep["config"]), reader.server.runs["trial"]
    assert run.finished
    assert (run.labels["project"], run.labels["entity"]) == (sweep["project"], "team")
    assert run.summary[sweep["metric"]["name"]] > 0
    assert run.config["learner.learning_rate"]["value"] == TRIAL["learner.learning_rate"]
    saved = max(reader.folder.glob("runs/*/config.yaml"), key=lambda path: path.stat().st_mtime)
    assert flatten(load_config(saved)).items() >= TRIAL.items()


def test_every_page_is_read():
    assert sorted(PAGES[1:]) == sorted(ROOT.glob("docs/*.md"))
    assert {name.partition(":")[0] for name, *_ in BLOCKS} >= {"README", "extending", "results"}
    commands = [text for _, language, text in BLOCKS if language == "sh"]
    assert [each for each in BUDGETS if not any(re.search(each, text) for text in commands)] == []


@pytest.mark.parametrize(("language", "text"), HERE)
def test_it_runs(reader, monkeypatch, language, text):
    for name, value in reader.environment.items():
        monkeypatch.setenv(name, value)
    if "wandb" not in text:
        monkeypatch.setenv("WANDB_MODE", "disabled")
    elif text.startswith("wandb"):
        monkeypatch.delenv("WANDB_MODE")
        reader.server.trial = TRIAL
    named = re.match(r"# (\w+\.\w+)\n", text)
    match language:
        case "sh":
            reader.run(text.replace("ENTITY", "team").replace("SWEEP_ID", "sweep"))
            if text.startswith("wandb agent"):
                assert_the_sweep_has_its_trial(reader)
        case "python":
            small = text.replace('"stop.minutes": 2', '"stop.games": 1, "eval.final_games": 0')
            path = reader.folder / (named[1] if named else "block.py")
            path.write_text(small.replace("games=200", "games=2"))
            reader.run(f"python {path.name}")
            for game in re.findall(r"class (\w+)\(chancezero.Game\)", text):
                check = f"import chancezero; chancezero.check_game('{path.stem}:{game}')"
                reader.run(f'python -c "{check}"')
        case "yaml":  # for a command that follows
            (reader.folder / named[1]).write_text(text)
            assert any(named[1] in later for _, kind, later in BLOCKS if kind == "sh")
        case "json":
            (path := reader.folder / "block.json").write_text(text)
            assert load_record(path).moves
        case _:
            pytest.fail(f"nothing runs a block of {language}")


def test_two_machines_become_a_cluster_and_train():
    with Network(cold=True) as network:
        head, other = network.add("head"), network.add("other")
        write_script(network.shared / "ssh", f'cat {network.shared}/token-of-"$1"')
        path = os.pathsep.join([str(network.shared), str(Path(PYTHON).parent), os.environ["PATH"]])
        said = []
        for command in ON_A_CLUSTER:
            if joins := "cluster join" in command:
                (network.shared / f"token-of-{head.address}").write_text(head.token)
            words = ["sh", "-c", within_budget(command.replace(HEAD, head.address))]
            done = (other if joins else head).run(words, PATH=path)
            assert done.returncode == 0, done.stderr
            said.append(done.stdout)
        assert re.search(r"^ *other ", "".join(said), re.M)  # in the status
        assert list(head.disk.glob("runs/*/model.safetensors"))
        assert (head.leftovers(), other.leftovers()) == ([], [])
