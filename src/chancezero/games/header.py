"""A game in a C++ header, compiled on first use and cached by its content. Internal."""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory

import pybind11
from filelock import FileLock

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.files import cache_folder, duplicate, user_path, write_error

_ENGINE = Path(__file__).parents[1] / "cpp_engine"
# Those of the engine's own build.
_FLAGS = ("-std=c++20", "-O3", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-fno-math-errno")
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'""")
_SCOPES = re.compile(r"namespace\s+([\w:]+)\s*\{|[{}]|\b(?:struct|class|using)\s+Game\b")

# Two sources, which compile side by side.
_BOUND = """#include "{main}"
#include "games/defaults.hpp"
struct Tag_{key};
using Bound = chancezero::WithDefaults<{kind}, Tag_{key}>;
static_assert(chancezero::Game<Bound> && chancezero::HasFeatures<Bound>);
"""
_SEARCHES = "template void chancezero::bindings::bind_searches(pybind11::class_<Bound>&);\n"
_MODULE = "PYBIND11_MODULE(game_{key}, m) {{ chancezero::bindings::bind_header_game<Bound>(m); }}\n"
_BINDINGS = '#include "bindings/header_game.hpp"\n'


@dataclass(frozen=True)
class Header:
    """With the text of its files, so that every machine compiles the same game."""

    name: str
    files: tuple[tuple[str, str], ...]  # the path and text of it, and of each that it includes

    @classmethod
    def read(cls, name: str) -> Header:
        files: dict[str, str] = {}
        waiting = [user_path(name)]
        while waiting:
            path = Path(os.path.normpath(waiting.pop().absolute()))
            if str(path) in files:
                continue
            try:
                files[str(path)] = text = path.read_text("utf-8-sig", "surrogateescape")
            except OSError as error:
                raise UsageError(
                    f"cannot read the game {path}: {error.strerror}. Give its header's path."
                ) from None
            nearby = [path.parent / included for included in _INCLUDE.findall(text)]
            waiting += filter(Path.is_file, nearby)
        return cls(name, tuple(files.items()))

    def engine_game(self) -> _engine.Game:
        game = _game_class(self)()
        game.name, game.python = self.name, None
        return game


@cache
def _game_class(header: Header) -> type[_engine.Game]:
    root = os.path.commonpath([Path(path).parent for path, _ in header.files])
    files = {os.path.relpath(path, root): text for path, text in header.files}
    key = hashlib.sha256(ascii((files, _flags(), _engine_digest())).encode()).hexdigest()[:24]
    path = cache_folder() / "games" / f"game_{key}.so"
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")), TemporaryDirectory() as folder:
                if not path.exists():
                    duplicate(_build(header, list(files), key, Path(folder)), path)
        except OSError as error:
            raise write_error(path, error) from None
    return _load(path)


@cache
def _load(path: Path) -> type[_engine.Game]:
    ctypes.CDLL(_engine.__file__, ctypes.RTLD_GLOBAL)  # it has the nets' kernels
    spec = spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    try:
        spec.loader.exec_module(module := module_from_spec(spec))
    except ImportError as error:
        raise UsageError(
            f"cannot load the compiled game: {error}. Define all of it in its header, or delete "
            "that file if it is damaged."
        ) from None
    kind: type[_engine.Game] = module.Game
    return kind


def _flags() -> list[str]:
    return [*_FLAGS, *shlex.split(os.environ.get("CXXFLAGS", ""))]


@cache
def _engine_digest() -> str:
    """Of all else that a compiled game depends on."""
    headers = b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.hpp")))
    platform = (sysconfig.get_config_var("EXT_SUFFIX"), pybind11.__version__)
    return hashlib.sha256(headers + repr(platform).encode()).hexdigest()


def _build(header: Header, places: list[str], key: str, folder: Path) -> Path:
    for place, (origin, text) in zip(places, header.files, strict=True):
        (copy := folder / "game" / place).parent.mkdir(parents=True, exist_ok=True)
        # So that errors name the user's own file.
        copy.write_text(f'#line 1 "{origin}"\n{text}', "utf-8", "surrogateescape")
    bound = _BOUND.format(main=f"game/{places[0]}", kind=_game_type(header), key=key)
    (folder / "rules.cpp").write_text(bound)
    (folder / "searches.cpp").write_text(f"{bound}{_BINDINGS}{_SEARCHES}")
    (folder / "module.cpp").write_text(
        f"{bound}{_BINDINGS}extern {_SEARCHES}{_MODULE.format(key=key)}"
    )

    def compile_with(*arguments: str) -> None:
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        includes = [_ENGINE, pybind11.get_include(), sysconfig.get_path("include")]
        command = [*compiler, *_flags(), *(f"-I{each}" for each in includes), *arguments]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        except OSError as error:
            raise UsageError(
                f"game {header.name} needs a C++20 compiler, and {command[0]} does not run: "
                f"{error.strerror}. Install g++ 11+ or clang 16+, or set CXX."
            ) from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").splitlines()
            report = "\n".join(line[:300] for line in lines[:40])
            raise UsageError(f"game {header.name} does not compile:\n{report}")

    compile_with("-fsyntax-only", "rules.cpp")  # which finds most mistakes within seconds
    print(f"Compiling {header.name}. This is done once.", file=sys.stderr)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: compile_with("-c", source), ["module.cpp", "searches.cpp"]))
    late_symbols = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    compile_with("-shared", "-pthread", *late_symbols, "module.o", "searches.o", "-o", "game.so")
    return folder / "game.so"


def _game_type(header: Header) -> str:
    """The full name of its type `Game`, in whichever namespace that lies."""
    for _, text in header.files:
        scopes: list[str | None] = []
        for found in _SCOPES.finditer(_NOT_CODE.sub("", text)):
            if found[0] == "}":
                scopes = scopes[:-1]
            elif found[0].endswith("{"):
                scopes.append(found[1])
            elif all(scopes):
                return "::".join(["", *map(str, scopes), "Game"])
    raise UsageError(f"{header.name} has no `struct Game`. Give its game that name.")
