"""The source files of a user's parts: to tell when they change, and to send to nodes. Internal."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec, resolve_name
from pathlib import Path

from chancezero.parts import is_import_path


@dataclass(frozen=True)
class Source:
    content: bytes
    is_package: bool
    path: Path = field(compare=False)  # on the machine where it was read

    @property
    def installed(self) -> bool:
        return not {"site-packages", "dist-packages"}.isdisjoint(self.path.parts)


def sources_of(modules: Iterable[str]) -> dict[str, Source]:
    """By name: these modules and all that they import, but for installed ones. Runs none."""
    sources: dict[str, Source] = {}
    waiting = list(modules)
    while waiting:
        for name, source in _locate(waiting.pop()):
            if name not in sources and not source.installed:
                sources[name] = source
                waiting += _imports(name, source)
    return sources


def code_digests(texts: Iterable[object]) -> dict[str, str]:
    """Of the code behind each word of `texts` that names a user's part."""
    digests = {}
    for word in (word for text in texts for word in str(text).replace("=", " ").split()):
        if is_import_path(word) and (found := list(_locate(module := word.partition(":")[0]))):
            contents = [each.content for _, each in sorted(sources_of([module]).items())]
            if (top := found[0][1]).installed:  # so its whole package is one release
                files = top.path.parent.rglob("*.py") if top.is_package else [top.path]
                contents = [file.read_bytes() for file in sorted(files)]
            digests[word] = hashlib.sha256(b"\0".join(contents)).hexdigest()[:32]
    return digests


def _locate(module: str) -> Iterator[tuple[str, Source]]:
    """The module and the packages above it. `find_spec` would run those."""
    words = module.split(".")
    if words[0] in (*sys.stdlib_module_names, "chancezero", "__main__"):
        return
    with suppress(ImportError, ValueError, OSError):  # importing it will say what is wrong
        if not (spec := find_spec(words[0])):
            return
        for place in spec.submodule_search_locations or [spec.origin or ""]:
            for depth in range(1, len(words) + 1):
                name, stem = ".".join(words[:depth]), Path(place).parent.joinpath(*words[:depth])
                if (file := stem / "__init__.py").is_file():
                    yield name, Source(file.read_bytes(), True, file)
                elif (file := stem.with_suffix(".py")).is_file():
                    yield name, Source(file.read_bytes(), False, file)


def _imports(module: str, source: Source) -> Iterator[str]:
    """What may be a module among the names that it imports, in functions too."""
    package = module if source.is_package else module.rpartition(".")[0]
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source.content)):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{each.name}" for each in node.names)
