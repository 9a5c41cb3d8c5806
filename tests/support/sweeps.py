"""Sweeps that are planned as the command plans them, and played in this process."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from chancezero.configs.loading import load_config, to_yaml
from chancezero.evaluation.sweeps.folder import Record, SweepFolder
from chancezero.evaluation.sweeps.grid import read_grid
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.models import save_model
from chancezero.ntuple.model import TableModel
from chancezero.provenance import provenance
from chancezero.runs.checkpoints import numbered_path

TABLE_OF_POINTS = ["ntuple.horizon=null", "ntuple.sum_bias=false"]
GAME = "2048-2x2"
NASTY = "=1+1 <img src=x onerror=alert(1)> $\\bad{x}$ 50% _a_ | b & c"


def plan_of(text: str, *overrides: str) -> SweepPlan:
    """Writes sweep.yaml in the working folder."""
    Path("sweep.yaml").write_text(text)
    return SweepPlan(read_grid("sweep.yaml", overrides), SweepFolder(Path("sweep")))


def labels_of(text: str, *overrides: str) -> list[str]:
    return [cell.label for cell, _ in plan_of(text, *overrides).cells(0)]


def played(text: str, *overrides: str) -> tuple[SweepFolder, Record]:
    """In the folder `sweep`."""
    planned, folder = plan_of(text, *overrides).cells(0), SweepFolder(Path("sweep"))
    folder.stores.mkdir(parents=True, exist_ok=True)
    for cell, playable in planned:
        for indices in folder.store(cell).missing(cell.games):
            folder.store(cell).append(playable.load()(indices), {})
    settings = read_grid("sweep.yaml", overrides).settings
    launch = {"command": ["sweep", NASTY], "started": "now", "cluster": False, **provenance()}
    cells = [cell for cell, _ in planned]
    record = Record("id", settings.title or "sweep", asdict(settings), launch, cells)
    folder.write_record(record)
    return folder, record


def make_run(path: str, seed: int, *overrides: str, snapshots: int = 3, scale: float = 9) -> Path:
    """A run folder whose models are tables of noise, with a row of metrics for each."""
    folder = Path(path)
    (folder / "snapshots").mkdir(parents=True, exist_ok=True)
    config = load_config(
        "2048-ntuple", [f"game={GAME}", f"seed={seed}", *TABLE_OF_POINTS, *overrides]
    )
    layout, noise = config.ntuple.layout(GAME), np.random.default_rng(seed)
    rows = []
    for step in range(1, snapshots + 1):
        totals = {"positions": 1000 * step + seed, "games": 100 * step, "seconds": 10.0 * step}
        weights = noise.uniform(0, scale, layout.shape(GAME).weights).astype(np.float32)
        model = TableModel(GAME, layout, weights, training={**totals, "config": asdict(config)})
        save_model(numbered_path(folder / "snapshots", totals["positions"]), model)
        score = {"mean": 10.0 * step + seed, "stderr": 1.0, "games": 100}
        rows.append(
            totals | {f"{p}/{k}": v for p in ("eval", "self_play") for k, v in score.items()}
        )
    save_model(folder / "model.safetensors", model)
    (folder / "config.yaml").write_text(to_yaml(config))
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "run.json").write_text(json.dumps({"format_version": 1, "id": "a", "launches": [{}]}))
    return folder
