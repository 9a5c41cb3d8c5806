"""Finding a YAML file, a user's or a built-in one, and reading its structure."""

import codecs
import os
import re
from difflib import get_close_matches
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import yaml

from chancezero.configs.values import describe, is_null
from chancezero.errors import UsageError, blaming, unknown_name
from chancezero.files import user_path

MAX_BYTES = 256 * 1024  # Far above any real config, and still quick to parse.


def read_mapping(name: str, folder: str = "") -> yaml.MappingNode:
    """A YAML file, or a built-in one in this subfolder of configs/. Every scalar is still text."""
    text = _read_text(name, folder)
    with blaming(name):
        root = compose(text)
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


def former_config(source: str) -> str | None:
    """The file of a built-in config's earlier version, if that had another net or table."""
    file = _builtin_files("former").get(source)
    return None if file is None or Path(source).is_file() else str(file)


def compose(text: str) -> yaml.Node | None:
    """The structure of a YAML document, with every scalar still text."""
    try:
        root: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        parts = [(error.context, error.context_mark), (error.problem, error.problem_mark)]
        found = ", ".join(
            f"{words} (line {mark.line + 1})" if mark else words for words, mark in parts if words
        )
        advice = "Check the quotes and brackets, and indent with spaces."
        raise UsageError(f"broken YAML: {found}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"remove the character U+{error.character:04X} (line {line}).") from None
    except (ValueError, OverflowError):
        raise UsageError(
            "broken YAML: an escape that is no character. Use single quotes."
        ) from None
    except RecursionError:
        raise UsageError("the YAML is nested too deeply to be a config.") from None
    if root is not None:
        _check_nodes(root)
    return root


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


def _read_text(name: str, folder: str) -> str:
    path, builtins = Path(name), _builtin_files(folder)
    if is_builtin(name, folder):
        return builtins[name].read_text(encoding="utf-8")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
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
    with blaming(name):
        return _decode(content)


def _decode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise UsageError(f"a config is at most {MAX_BYTES // 1024} KiB. Is this the right file?")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise UsageError("this is not a UTF-8 text file. Name a YAML file, saved as UTF-8.")
    return "\n".join(map(_tidy, re.split(r"\r\n?|\n", text)))


def _tidy(line: str) -> str:
    """Mends what PyYAML refuses and nobody can see: a trailing tab, a web page's no-break space."""
    before_value = r"^[ \xa0]*(?:-|[\w.]+:)?[ \xa0]*"
    return re.sub(before_value, lambda found: found[0].replace("\xa0", " "), line).rstrip(" \t\xa0")


def _check_nodes(root: yaml.Node) -> None:
    """Refuses tags, which would be ignored, and aliases that expand without bound."""
    untagged = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}
    pending, size = [root], 0
    while pending:
        node = pending.pop()
        size += len(node.value)
        if size > MAX_BYTES:
            raise UsageError("the YAML aliases expand too far. Write the values out.")
        if node.tag not in untagged:
            line = node.start_mark.line + 1
            raise UsageError(f"remove the YAML tag {node.tag!r} (line {line}), or quote the text.")
        if isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            pending.extend(child for entry in node.value for child in entry)
