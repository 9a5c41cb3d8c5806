"""Checks that this environment has a whole chancezero of its own, and that nothing came with it."""

import os
import sys
from importlib import metadata
from pathlib import Path

import chancezero.actors.self_play
import chancezero.replay.replay
from chancezero.models import open_model
from chancezero.pretrained import SHIPPED

SOURCE = Path(__file__).resolve().parents[1] / "src/chancezero"

heavy = {"ray", "torch", "wandb"} & sys.modules.keys()
assert not heavy, f"self-play or replay loads {heavy}"

for folder in chancezero.__path__:
    assert Path(folder).resolve().is_relative_to(Path(sys.prefix).resolve()), folder

# The command's script is recorded as a path that starts with "..".
files = [file for file in metadata.files("chancezero") or [] if file.parts[0] != ".."]
top_level = {file.parts[0] for file in files}
assert top_level == {"chancezero", f"chancezero-{metadata.version('chancezero')}.dist-info"}, (
    top_level
)

sources = [
    Path(folder, name).relative_to(SOURCE.parent)
    for folder, _, names in os.walk(SOURCE, followlinks=True)
    for name in names
    if "__pycache__" not in folder
]
missing = set(sources) - set(map(Path, files))
assert len(sources) > 200, "the checkout's links were not followed"
assert not missing, f"these are not installed: {missing}"

for name, games in SHIPPED.items():
    for game in games:
        open_model(name, game)  # which checks the file's checksum
