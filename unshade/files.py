"""Writing files so that a crash never leaves half of one, and no input is ever replaced."""

import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

PARTIAL_NAMES = f".{'[0-9a-f]' * 16}.partial"


def file_id(path: Path) -> tuple[int, int] | None:
    """Device and inode of the file that a write to `path` would meet, or None if there is none.

    Folders on the way need not exist yet: `new/../a.jpg` is `a.jpg` once `new` is made.
    """
    try:
        status = os.stat(os.path.realpath(path))
    except OSError:
        return None
    return status.st_dev, status.st_ino


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is an existing file that one of `others` names too, however it is spelt."""
    found = file_id(path)
    return found is not None and found in map(file_id, others)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden neighbour to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_partials_once(path.parent.absolute())
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as claim:
            with suppress(OSError):  # On a disk without locks, nothing is ever cleared.
                _lock(claim.fileno())
            yield partial
            if sys.platform == "win32":  # Windows renames no file that is open.
                claim.close()
            os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def clear_partials(folder: Path) -> None:
    """Delete the unfinished files that killed runs left. Those still being written are locked."""
    for partial in folder.glob(PARTIAL_NAMES):
        with suppress(OSError):
            with partial.open("r+b") as file:
                _lock(file.fileno())
            partial.unlink()


_clear_partials_once = lru_cache(maxsize=1024)(clear_partials)


def _lock(descriptor: int) -> None:
    """Lock an open file until it is closed, or raise OSError."""
    if sys.platform != "win32":  # Windows deletes no file that is open.
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
