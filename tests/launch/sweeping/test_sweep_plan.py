"""From a sweep's file to its cells, and every mistake that shows on the way."""

import io
import shutil
from pathlib import Path

import pytest
from support.sweeps import GAME, labels_of, make_run, plan_of

from chancezero.agents import SEARCHES
from chancezero.configs.yaml_files import builtin_configs
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.grid import read_grid
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.launch.cli import main
from chancezero.models import load_model, save_model

ROOT = Path(__file__).parents[3]
RANDOM = f"game: {GAME}\nagent: random\n"
TRAIN = "agent: greedy\ntrain:\n  config: 2048-ntuple\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keys_of(text, *overrides, gpus=0):
    return [cell.key for cell, _ in plan_of(text, *overrides).cells(gpus)]


def test_lists_are_axes_and_an_option_counts_for_the_agents_that_have_it():
    text = f"game: {GAME}\nmodel: score\nagent: [greedy, mcts, expectimax depth=3]\nsims: [4, 1e1]"
    assert labels_of(text) == [
        "greedy with score",
        "mcts sims=4 with score",
        "mcts sims=10 with score",
        "expectimax depth=3 with score",
    ]


def test_an_entry_outranks_the_file_and_an_override_outranks_both():
    text = f"{RANDOM}games: 5\ncells:\n- {{label: a}}\n- {{agent: uct sims=8, games: 7}}"
    assert [cell.games for cell, _ in plan_of(text).cells(0)] == [5, 7]
    cells = [cell for cell, _ in plan_of(text, "games=1e3", "sims=[2,3]").cells(0)]
    assert [(cell.label, cell.games) for cell in cells] == [
        ("a", 1000),
        ("uct sims=2", 1000),
        ("uct sims=3", 1000),
    ]


def test_a_key_that_takes_a_list_varies_as_a_list_of_lists():
    def rules(tiles):
        return [
            cell.rules for cell, _ in plan_of(f"{RANDOM}rules:\n  start_tiles: {tiles}").cells(0)
        ]

    assert rules("[2, 4]") == [{"start_tiles": [2, 4]}]
    assert rules("[[2], [4, 4]]") == [{"start_tiles": [2]}, {"start_tiles": [4, 4]}]


def test_a_label_gains_what_tells_its_cells_apart():
    text = f'game: {GAME}\nagent: uct\nhorizon: 3\nsims: [4, 8]\nlabel: "mine\\e[2J"'
    assert labels_of(text) == ["mine\\x1b[2J sims=4", "mine\\x1b[2J sims=8"]


def test_games_are_kept_by_what_was_played_and_not_by_how_it_was_named():
    (key,) = keys_of(RANDOM)
    assert keys_of(RANDOM, "games=7", "label=x", "rules.four_probability=0.1") == [key]
    for change in ("seed=1", "game=2048", "rules.win_tile=8", "regret=true", "luck=true"):
        assert keys_of(RANDOM, change) != [key]


def test_a_model_is_known_by_its_weights():
    make_run("a", 1)
    shutil.copytree("a", "b")
    text = "agent: greedy\nmodel: a"
    ((cell, playable),) = plan_of(text).cells(0)
    assert (cell.game, cell.training["seed"]) == (GAME, 1)
    assert keys_of(text, "model=b") == [cell.key]
    make_run("a", 2)
    assert keys_of(text) != [cell.key]
    with pytest.raises(RunError, match="has changed"):
        playable.load()


def test_runs_that_differ_only_by_seed_share_a_label():
    for seed in (1, 2, 10):
        make_run(f"runs/base-{seed}", seed, snapshots=1)
    make_run("runs/other", 1, "ntuple.coherence=false", snapshots=1)
    Path("runs/notes.txt").touch()
    text = "agent: greedy\nmodel: runs/*"
    assert labels_of(text) == ["greedy with runs/base-*"] * 3 + ["greedy with runs/other"]
    make_run("runs/base-again", 1, snapshots=1)  # so the configs do not tell the whole story
    assert len(set(labels_of(text))) == 5


@pytest.mark.parametrize("model", ["a\nsnapshots: true", "a/snapshots", "a/snapshots/*"])
def test_a_runs_snapshots_are_a_curve(model):
    make_run("a", 0)
    cells = [cell for cell, _ in plan_of(f"agent: greedy\nmodel: {model}").cells(0)]
    assert [(c.label, c.curve, c.training["positions"]) for c in cells] == [
        ("greedy with a", True, positions) for positions in (1000, 2000, 3000)
    ]


def test_a_net_goes_to_the_faster_device_unless_it_has_games_on_the_other():
    from support.roles import random_model

    def devices(faster, gpus=1, games=4):
        plan = plan_of(text, f"games={games}")
        for each in plan.unmeasured(gpus):
            plan.faster[each.workload] = faster
        return [cell.device for cell, _ in plan.cells(gpus)]

    save_model(Path("net"), random_model(GAME))
    text = f"game: {GAME}\nagent: [greedy, expectimax]\nmodel: [net, score]"
    assert devices("cuda") == ["cuda", "cpu", "cpu", "cpu"]
    assert devices("cpu") == devices("cuda", gpus=0) == ["cpu"] * 4

    on_cpu = plan_of(text).cells(0)[0][1]
    on_gpu = on_cpu.placed("cuda")
    assert on_gpu.load().keywords["gpu"]
    folder = SweepFolder(Path("sweep"))
    folder.stores.mkdir(parents=True)
    folder.store(on_cpu.cell).append(on_cpu.load()(range(2)), {})
    assert devices("cuda")[0] == "cpu"
    folder.store(on_gpu.cell).append(on_cpu.load()(range(4)), {})
    assert devices("cpu")[0] == devices("cpu", gpus=0)[0] == "cuda"
    assert devices("cpu", gpus=0, games=5)[0] == "cpu"


def test_commas_in_an_override_make_an_axis():
    text = f"game: {GAME}\nagent: uct"
    assert labels_of(text, "sims=8,32") == ["uct sims=8", "uct sims=32"]
    assert len(labels_of(text, "agent=random,uct sims=2", "label=a, b")) == 2
    with pytest.raises(UsageError, match="Write 2048 for one"):
        plan_of(text, "sims=2,048")


@pytest.mark.parametrize("typed", ["8,32", "[8,32]"])
def test_a_typed_list_that_is_no_axis_is_said_to_be_one_value(typed, capsys):
    (training,) = plan_of(TRAIN, f"train.ntuple.stages={typed}").trainings
    assert training.config.ntuple.stages == [8, 32]
    said = capsys.readouterr().err
    assert "train.ntuple.stages is the one value [8, 32]." in said
    assert "For an axis, write [[8], [32]]." in said
    assert len(list(plan_of(TRAIN, "train.ntuple.stages=[[8], [32]]").trainings)) == 2
    assert capsys.readouterr().err == ""


def test_every_recipe_trains_its_first_seed_first_and_once_for_all_its_agents():
    plan = plan_of(
        f"{TRAIN}  ntuple.coherence: [true, false]\n  seed: [4, 2]", "agent=[greedy,mcts]"
    )
    order = [(each.config.seed, each.config.ntuple.coherence) for each in plan.trainings]
    assert order == [(4, True), (4, False), (2, True), (2, False)]
    assert len({each.folder for each in plan.trainings}) == 4
    assert [cell.label for cell, _ in plan.cells(0)][1:3] == [
        "greedy with ntuple.coherence=true",
        "greedy with ntuple.coherence=false",
    ]


def test_runs_share_a_label_though_one_was_saved_before_a_key_was_added():
    for seed in (1, 2):
        path = make_run(f"runs/a-{seed}", seed, "ntuple.relative_from=null") / "model.safetensors"
    model = load_model(path)
    del model.training["config"]["ntuple"]["relative_from"]
    save_model(path, model)
    assert labels_of("agent: greedy\nmodel: runs/*") == ["greedy with runs/a-*"] * 2


@pytest.mark.parametrize("name", ["2048-baselines", "take-it-easy-baselines"])
def test_the_baselines_have_every_search_that_needs_no_training(name):
    assert name in builtin_configs("sweeps")
    plan = SweepPlan(read_grid(name), SweepFolder(Path("sweep")))
    assert {cell.agent for cell, _ in plan.cells(0)} == SEARCHES.keys() - {"policy"}


def test_a_dry_run_lists_the_cells_and_writes_nothing(capsys):
    make_run("a", 0, snapshots=1)
    assert main(["sweep", "simulations", "model=a", "--dry-run"]) == 0
    tuning = [str(ROOT / "examples/tuning.yaml"), "resources.cpus=1", "resources.gpus=0"]
    assert main(["sweep", *tuning, "--dry-run", "--run", "b"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "mcts sims=256 with a" in output
    assert "5 cells, and 500 games to play." in output
    assert "12 runs to train first, 1 at a time, each on 1 core and no GPU, for 36 min" in output
    assert [path.name for path in Path().iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing", "the file is empty"),
        (f"game: {GAME}", "the grid is empty"),
        (f"{RANDOM}cells: []", "the grid is empty"),
        (f"{RANDOM}rules.win_tile: []", "line 3: the grid is empty"),
        (f"{RANDOM}gmaes: 5", "line 3: unknown key 'gmaes'. Did you mean 'games'?"),
        (f"{RANDOM}cells:\n- rules: {{win: 8}}", "line 4: unknown key 'rules.win'"),
        (f"{RANDOM}stop: {{minutes: 1}}", "put it under `train`"),
        (f"{RANDOM}cells: [random]", "an entry of `cells` holds keys"),
        (f"{RANDOM}cells:\n- seed: 2", "holds for the whole sweep"),
        (f"{RANDOM}seed: [1, 2]", "vary train.seed"),
        (f"{RANDOM}agent: uct", "already set"),
        (f"{RANDOM}sims: 4", "sims is an option of mcts, uct, and not of random"),
        (f"{RANDOM}games: 0", "games must be a whole number, at least 1"),
        (f"{RANDOM}baseline: randon", "Did you mean 'random'?"),
        ("game: 2048\nagent: random\nregret: true", "no solution of 2048"),
        ("game: 2048\nagent: uct\nsims: [4, 0]", "sims must be"),
        ("agent: random", "no game"),
        ("game: dice\nagent: greedy", "none is pretrained for dice. Add model=MODEL"),
        ("agent: greedy\nmodel: heuristik", "Did you mean 'heuristic'?"),
        ("agent: greedy\nmodel: nowhere/*", "the glob 'nowhere/*' matches nothing"),
        ("agent: greedy\nmodel: a/checkpoints", "snapshots=true"),
        ("game: [2048-2x2, 2048]\nagent: greedy\nmodel: a", "of 2048-2x2, not of 2048. Use game="),
        ("agent: policy\nmodel: a", "has no policy"),
        (f"game: 2048\nagent: uct\nsims: {[*range(1, 70)]}\nhorizon: {[*range(1, 70)]}", "2,000"),
        (f"{TRAIN}  learner.rate: 1", "unknown key 'train.learner.rate'"),
        (f"{TRAIN}  stop.minutes: null", "would never stop"),
        (f"{TRAIN}  learner.batch: [32, 64]", "no effect with algorithm.name=ntuple"),
        (f"{TRAIN}model: a", "`model` and `train` both"),
        (TRAIN.replace("greedy", "policy"), "has no policy"),
        ("agent: greedy\ntrain.seed: 1", "names no config"),
        (f"{TRAIN}  eval.agent: [greedy, mcts sims=x]", 'of eval.agent="mcts sims=x": eval.agent'),
        (f"{TRAIN}  resources.cpus: 4096", "no room for 1 training run of 4,096 cores"),
        (f"{TRAIN}resources.runs: 4096", "Lower resources.runs"),
        ((ROOT / "examples/wandb-sweep.yaml").read_text(), "`wandb sweep sweep.yaml`"),
        (f"{TRAIN}  game: 2048\ngame: {GAME}", "but train.game is 2048"),
        (f"{TRAIN.replace('ntuple', 'alphazero')}ntuple.downgrade_from: 32768", "trains a net"),
    ],
)
def test_a_mistake_exits_with_2_before_anything_is_written(text, words, capsys):
    if "model: a" in text:
        (make_run("a", 0, snapshots=1) / "checkpoints").mkdir()
    Path("sweep.yaml").write_text(text)
    assert main(["sweep", "sweep.yaml", "--run", "out"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert words in message
    assert not Path("out").exists()


def test_an_override_of_the_cells_is_refused(capsys):
    assert main(["sweep", "2048-baselines", "cells=3"]) == 2
    assert "Change them in the file" in capsys.readouterr().err


def test_a_terminal_without_a_labels_letters_gets_escapes(monkeypatch):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    Path("sweep.yaml").write_text(f"{RANDOM}label: zufällig", encoding="utf-8")
    assert main(["sweep", "sweep.yaml", "--dry-run"]) == 0
    assert rb"zuf\xe4llig" in terminal.buffer.getvalue()


def test_a_folder_of_something_else_is_left_alone(capsys):
    Path("results.csv").write_text("mine")
    assert main(["sweep", "2048-baselines", "--run", "."]) == 2
    assert "is not a sweep's folder" in capsys.readouterr().err
    assert Path("results.csv").read_text() == "mine"


def test_a_file_from_windows_gives_the_same_grid():
    text = f"{RANDOM}cells:\n  - games: 1_000\t\n\n  - agent: uct  # best\n"
    Path("windows.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    Path("clean.yaml").write_text(text)
    windows, clean = (read_grid(name).points for name in ("windows.yaml", "clean.yaml"))
    assert [point.cell for point in windows] == [point.cell for point in clean]
