"""Copies a trained model into the package, with a calibration from many games.

python scripts/ship_model.py runs/NAME src/chancezero/pretrained/2048.safetensors
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

from chancezero.calibration import fit
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import load_model, save_model
from chancezero.models.files import model_file

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", help="a run folder or a model file")
parser.add_argument("target", type=Path)
parser.add_argument("--games", type=int, default=3000)
arguments = parser.parse_args()

model = load_model(model_file(arguments.source))
loaded = LoadedModel(engine_game(model.game), model)
calibration = fit(loaded.game, loaded.engine, survival=model.traits.survival, games=arguments.games)
training = {**model.training, "calibration": asdict(calibration)}
save_model(arguments.target, replace(model, training=training))
