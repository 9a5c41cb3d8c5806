"""Writing files so that a crash leaves either the old content or the new. Internal."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from chancezero.errors import RunError

TEMPORARY_SUFFIX = ".partial"


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded, as a shell would."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)


def write_error(path: Path, error: OSError) -> RunError:
    fix = " Free some space on that disk." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
    return RunError(f"cannot write {path}: {error.strerror}.{fix}")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The block writes to a temporary name, which is then synced and renamed."""
    with _renamed_to(path) as temporary, temporary.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def duplicate(source: Path, path: Path) -> None:
    """A hard link where the file system has them. Files are only ever replaced, never changed."""
    with suppress(RunError), _renamed_to(path) as temporary:
        temporary.hardlink_to(source)
        return
    with replacing(path) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)


@contextmanager
def _renamed_to(path: Path) -> Iterator[Path]:
    temporary = path.with_name(f".{path.name}{TEMPORARY_SUFFIX}")
    try:
        temporary.unlink(missing_ok=True)  # a crash may have left a link to another file
        yield temporary
        temporary.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cache_folder() -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not root.is_absolute():
        root = user_path("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return root / "chancezero"
