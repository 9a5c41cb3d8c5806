"""The source files of a user's parts: to tell when they change, and to send to nodes. Internal."""

import ast
import hashlib
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from chancezero.files import user_path
from chancezero.games.own import is_header
from chancezero.parts import look_in_working_folder


@dataclass(frozen=True)
class Source:
    content: bytes
    is_package: bool
    path: Path = field(compare=False)  # on the machine where it was read

    @property
    def installed(self) -> bool:
        return not {"site-packages", "dist-packages"}.isdisjoint(self.path.parts)


class UsersCode:
    """The modules of the parts that some settings name. Once installed in another process, it is
    the importer of those that are not packages of site-packages."""

    def __init__(self, settings: Iterable[object] = ()) -> None:
        self.modules = sorted({part.partition(":")[0] for part in _parts_in(settings)})
        self._sources = _sources_of(self.modules)

    def install(self) -> None:
        """Where the same files are at hand, they are used, along with whatever lies beside them."""
        if _sources_of(self.modules) != self._sources:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        if source := self._sources.get(name):
            inside = [str(source.path.parent)] if source.is_package else None
            return spec_from_file_location(
                name, source.path, loader=loader, submodule_search_locations=inside
            )
        is_folder = any(each.startswith(f"{name}.") for each in self._sources)
        return ModuleSpec(name, None, is_package=True) if is_folder else None

    def create_module(self, _: ModuleSpec) -> None:
        """Leaves that to Python."""

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__]
        exec(compile(source.content, source.path, "exec"), vars(module))


def code_digests(settings: Collection[object]) -> dict[str, str]:
    """Of the code behind each of a user's parts that these name."""
    from chancezero.games.header import Header  # which loads pybind11

    contents = {
        name: [text.encode(errors="surrogateescape") for _, text in Header.read(name).files]
        for name in map(str, settings)
        if is_header(name) and user_path(name).is_file()
    }
    for part in _parts_in(settings):
        _, top = next(_locate(module := part.partition(":")[0]))
        contents[part] = [each.content for _, each in sorted(_sources_of([module]).items())]
        if top.installed:  # so its whole package is one release
            files = top.path.parent.rglob("*.py") if top.is_package else [top.path]
            contents[part] = [file.read_bytes() for file in sorted(files)]
    return {k: hashlib.sha256(b"\0".join(each)).hexdigest()[:32] for k, each in contents.items()}


def _parts_in(settings: Iterable[object]) -> list[str]:
    """Each `module:Name` whose module there is, as in `my:Search sims=8` or `pig:Pig(6)`."""
    words = (word for text in settings for word in re.findall(r"\w+(?:\.\w+)*:\w+", str(text)))
    return [word for word in words if any(_locate(word.partition(":")[0]))]


def _sources_of(modules: Iterable[str]) -> dict[str, Source]:
    """By name: these modules and all that they import, but for installed ones. Runs none."""
    sources: dict[str, Source] = {}
    waiting = list(modules)
    while waiting:
        for name, source in _locate(waiting.pop()):
            if name not in sources and not source.installed:
                sources[name] = source
                waiting += _imports(name, source)
    return sources


def _locate(module: str) -> Iterator[tuple[str, Source]]:
    """The module and the packages above it. `find_spec` would run those."""
    words = module.split(".")
    if words[0] in (*sys.stdlib_module_names, "chancezero", "__main__"):
        return
    look_in_working_folder()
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
