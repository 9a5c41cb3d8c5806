"""Checks that this environment has a whole chancezero of its own, and that nothing came with it."""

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

for link in filter(Path.is_symlink, SOURCE.iterdir()):
    inside = "games/defaults.hpp" if link.name == "cpp_engine" else "__init__.py"
    assert Path("chancezero", link.name, inside) in map(Path, files), link.name

page = [path.relative_to(SOURCE.parent) for path in (SOURCE / "viewer/web/static").rglob("*.*")]
assert page, "the checkout has no page"
assert set(page) <= set(map(Path, files)), "the page's files are not all installed"

for name, games in SHIPPED.items():
    for game in games:
        open_model(name, game)  # which checks the file's checksum
