"""Finding a part by its built-in name, or as `module:Name`. Internal.

Both go one way: a built-in name is short for a `module:Name` in this package. So a part is imported
only when it is used, and adding one takes one line.
"""

import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chancezero.errors import UsageError, unknown_name


def is_import_path(name: str) -> bool:
    return re.fullmatch(r"\w+(\.\w+)*:\w+", name) is not None


@dataclass(frozen=True)
class Registry:
    kind: str  # for messages, such as "net"
    builtins: Mapping[str, str]  # the `module:Name` of each

    def check(self, name: str) -> None:
        """Refuses what cannot be a name, without importing anything."""
        if name not in self.builtins and not is_import_path(name):
            error = unknown_name(self.kind, name, self.builtins)
            raise UsageError(f"{error} Or name your own, as module:Name.")

    def find(self, name: str) -> Any:
        """Imports it. The name must come from the user, and never from a model file alone."""
        self.check(name)
        if name in self.builtins:
            return pkgutil.resolve_name(self.builtins[name])
        module, _, member = name.partition(":")
        if module == "__main__":
            raise UsageError(
                f"{self.kind} {name}: Ray's workers cannot import a script. Move it to a module."
            )
        look_in_working_folder()
        step = f"import {member} from {module}, in the working folder or on PYTHONPATH"
        with users_code(f"{self.kind} {name}", step):
            return pkgutil.resolve_name(name)


def look_in_working_folder() -> None:
    """Python puts it on the path for a script in it, but not for a command."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)


@contextmanager
def users_code(part: str, step: str) -> Iterator[None]:
    """Reports an error in the block as a mistake in the user's part."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        if type(error).__name__ in ("MemoryError", "OutOfMemoryError", "AcceleratorError"):
            raise  # the machine's fault. The last two are PyTorch's, which may not be loaded.
        raise UsageError(f"{part}: cannot {step}: {type(error).__name__}: {error}") from error
