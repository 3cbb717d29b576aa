"""Remembers which photo each result came from, so that a later run takes none for another's."""

import hashlib
import json
import os
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from unshade.errors import UnshadeError, cause_of

LEDGER_NAME = ".unshade.jsonl"
"""In each folder of results: one `Entry` a line. The last line about a result counts."""


@dataclass(frozen=True)
class Entry:
    result: str
    stem: str
    source: str
    """The photo's file name alone, so that folders may move and no path is given away."""
    sha256: str
    stamp: str
    """Spares hashing a photo again while its file is untouched."""

    def came_from(self, source: Path) -> bool:
        with suppress(OSError):
            stamp = _stamp(source)
            return self.stamp == stamp or self.sha256 == _sha256(source, stamp)
        return False


def name_key(name: Path | str) -> str:
    """Names that differ only in case or accents' encoding are one file on many disks."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@lru_cache
def _sha256(path: Path, stamp: str) -> str:
    """`stamp` only keys the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Ledger:
    """The entries of one folder, as they were when the run began."""

    def __init__(self, folder: Path) -> None:
        self.path, self._lock = folder / LEDGER_NAME, threading.Lock()
        self.by_result = {name_key(entry.result): entry for entry in self._read()}
        self.by_source: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.by_result.values():
            self.by_source[name_key(entry.source)].append(entry)

    def _read(self) -> Iterator[Entry]:
        with suppress(OSError), open(os.path.realpath(self.path), "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # Blank, or cut short by a crash.
                    yield Entry(**{key: str(x) for key, x in dict(json.loads(line)).items()})

    def record(self, source: Path, stem: str, results: Iterable[Path]) -> None:
        """Note that `results` come from `source`, where the ledger does not say so yet."""
        try:
            stamp = _stamp(source)
            known = {(e.result, e.stamp) for e in self.by_source.get(name_key(source.name), ())}
            if not (names := [path.name for path in results if (path.name, stamp) not in known]):
                return
            digest = _sha256(source, stamp)
            entries = (Entry(name, stem, source.name, digest, stamp) for name in names)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock, self.path.open("a") as file:
                file.write("".join(f"\n{json.dumps(asdict(entry))}" for entry in entries))
        except OSError as error:
            raise UnshadeError(f"cannot write in {self.path.parent}: {cause_of(error)}") from error
