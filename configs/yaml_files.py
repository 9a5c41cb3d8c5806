"""Finding a YAML file, a user's or a built-in one, and reading its structure."""

import os
import re
from difflib import get_close_matches
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import IO

import yaml

from chancezero.errors import UsageError, blaming, unknown_name
from chancezero.files import user_path

# "None" is what `wandb agent` passes. "none" stays free to be a name.
NULLS = frozenset({"", "~", "null", "Null", "NULL", "None"})
_UNTAGGED = yaml.BaseLoader.DEFAULT_SCALAR_TAG


class _Composer(yaml.composer.Composer, yaml.CBaseLoader):
    """libyaml's parser, which takes tabs wherever YAML does. Nodes are nested in Python, where
    going too deep is an exception and not a crash."""

    def __init__(self, stream: str | IO[bytes]) -> None:
        yaml.CBaseLoader.__init__(self, stream)
        yaml.composer.Composer.__init__(self)


def read_mapping(name: str, folder: str = "") -> yaml.MappingNode:
    """A YAML file, or a built-in one in this subfolder of configs/. Every scalar is still text."""
    with _open(name, folder) as file, blaming(name):
        root = compose(file)
        if root is None or is_null(root):
            raise UsageError("the file is empty. Write settings in it, one `key: value` a line.")
        if not isinstance(root, yaml.MappingNode):
            raise UsageError(f"expected lines of `key: value`; got {describe(root)}.")
    return root


def read_with_bases(name: str, above: tuple[str, ...] = ()) -> list[tuple[str, yaml.MappingNode]]:
    """The configs that `name` builds on, and then itself, each without its line `base:`."""
    identity = name if is_builtin(name) else os.path.realpath(name)
    if identity in above:
        raise UsageError(f"{name} builds on itself. Remove this `base`.")
    root = read_mapping(name)
    entry = next((entry for entry in root.value if entry[0].value == "base"), None)
    if entry is None:
        return [(name, root)]
    root.value.remove(entry)
    with blaming(f"{name}, line {entry[0].start_mark.line + 1}"):
        return [*read_with_bases(_base_of(name, entry[1]), (*above, identity)), (name, root)]


def is_builtin(name: str, folder: str = "") -> bool:
    """A folder does not hide a built-in config, since runs are often named after theirs."""
    return name in _builtin_files(folder) and not Path(name).is_file()


def builtin_configs(folder: str = "") -> dict[str, str]:
    """Each built-in config's name, and the text of its first comment line."""
    summaries = {}
    for name, file in _builtin_files(folder).items():
        comment = re.search(r"^#+(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
        summaries[name] = comment[1].strip() if comment else ""
    return summaries


def compose(source: str | IO[bytes]) -> yaml.Node | None:
    """The structure of a YAML document, with every scalar still text."""
    try:
        return _Composer(source).get_single_node()
    except yaml.MarkedYAMLError as error:
        parts = [(error.context, error.context_mark), (error.problem, error.problem_mark)]
        found = ", ".join(
            f"{words} (line {mark.line + 1})" if mark else words for words, mark in parts if words
        )
        advice = "Check the quotes and brackets, and replace tabs and no-break spaces with spaces."
        raise UsageError(f"broken YAML: {found}. {advice}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise UsageError(f"this is not UTF-8 text ({cause}). Save the YAML as UTF-8.") from None
    except RecursionError:
        raise UsageError("the YAML is nested too deeply to be a config.") from None


def unquoted(text: str) -> yaml.ScalarNode:
    """A node for text that YAML must not interpret."""
    return yaml.ScalarNode(_UNTAGGED, text)


def is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.tag == _UNTAGGED


def is_null(node: yaml.Node) -> bool:
    return is_unquoted(node) and node.value in NULLS


def describe(node: yaml.Node) -> str:
    """What the user gave, short enough for a message."""
    if isinstance(node, yaml.ScalarNode):
        return repr(shorten(node.value)) if node.value else "an empty value"
    return "a list" if isinstance(node, yaml.SequenceNode) else "a mapping"


def shorten(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."


def _base_of(name: str, node: yaml.Node) -> str:
    """A built-in config, or else a file, from the folder of the one that names it."""
    if not isinstance(node, yaml.ScalarNode) or is_null(node):
        raise UsageError(f"base must name one built-in config or YAML file; got {describe(node)}.")
    if builtin := _builtin_files("").get(node.value):
        return str(builtin)
    path = Path(name).parent / user_path(node.value)
    if not path.suffix and not path.exists():
        raise unknown_name("config", node.value, _builtin_files(""))
    return str(path)


def _builtin_files(folder: str) -> dict[str, Traversable]:
    files = (resources.files("chancezero.configs") / folder).iterdir()
    named = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    return dict(sorted(named.items()))


def _open(name: str, folder: str) -> IO[bytes]:
    path, builtins = Path(name), _builtin_files(folder)
    try:
        return (builtins[name] if is_builtin(name, folder) else path).open("rb")
    except FileNotFoundError:
        if name != path.name or path.suffix in (".yaml", ".yml"):
            nearby = [*builtins, *map(str, path.parent.glob("*.y*ml"))]
            nearest = get_close_matches(name, nearby, n=1, cutoff=0.8)
            advice = f"Did you mean {nearest[0]!r}?" if nearest else "Check the path."
            raise UsageError(f"{name}: no such config file. {advice}") from None
        raise unknown_name("config", name, builtins) from None
    except IsADirectoryError:
        saved, advice = path / "config.yaml", "Name a YAML file."
        if saved.exists():
            advice = f"Resume it with `train --run {name}`, or name {str(saved)!r}."
        raise UsageError(f"{name!r} is a folder, not a config. {advice}") from None
    except OSError as error:
        raise UsageError(f"cannot read the config {name}: {error.strerror}.") from None
