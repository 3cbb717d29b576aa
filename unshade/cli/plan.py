"""Decides, before anything is written, which photo goes to which file."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from unshade.errors import UnshadeError
from unshade.photo.formats import PHOTO_SUFFIXES, WRITABLE, file_format

Naming = Callable[[Path, str, str], list[Path]]
"""From an output folder, a stem and the suffix of the photo's format to its output files."""
STAND_INS = {"HEIF": "JPEG", "MPO": "JPEG", "GIF": "PNG"}


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: list[Path]


def output_suffix(path: Path) -> str:
    """The photo's own suffix if that tells the truth about a format we write, or one that does."""
    found = file_format(path) or "JPEG"
    kind = STAND_INS.get(found, found)
    if WRITABLE.get(path.suffix.lower()) == kind:
        return path.suffix
    return next(suffix for suffix, name in WRITABLE.items() if name == kind)


def stem_of(path: Path) -> str:
    """Without a suffix, `scan.2` and `scan.3` are whole names."""
    return path.stem if path.suffix[1:2].isalpha() else path.name


def _is_photo(path: Path) -> bool:
    if path.name.startswith("."):
        return False
    if path.suffix.lower() in PHOTO_SUFFIXES:
        return path.is_file() or not path.exists()
    # Camera raw files are TIFFs inside, under many suffixes.
    return file_format(path) not in (None, "TIFF" if path.suffix else None)


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != output
        )
        yield from filter(_is_photo, (Path(parent, name) for name in sorted(files)))
    yield from (Path(error.filename) for error in unreadable)  # Each is reported as a bad input.


def _sources(inputs: Sequence[Path], output: Path) -> dict[Path, Path]:
    """Each photo once, with its output folder. Several input folders keep their own names."""
    found: dict[str, tuple[Path, Path]] = {}
    several = sum(path.is_dir() for path in inputs) > 1
    for path in inputs:
        if not path.is_dir():
            found.setdefault(os.path.abspath(path), (path, output))
            continue
        if path.resolve() == output.resolve():
            raise UnshadeError(
                f"{output} is an input folder; results would overwrite or join the photos"
            )
        root = output / path.resolve().name if several else output
        for file in _walk(path, output.resolve()):
            found.setdefault(os.path.abspath(file), (file, root / file.parent.relative_to(path)))
    return dict(found.values())


def _key(path: Path) -> str:
    """Names that differ only in case or accents' encoding are one file on many disks."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def plan(inputs: Sequence[Path], output: Path, naming: Naming) -> list[Job]:
    """One job a photo, no two with an output in common."""
    if output.exists() and not output.is_dir():
        raise UnshadeError(f"{output} is a file, but the results need a folder")
    sources = _sources(inputs, output)
    if not sources:
        raise UnshadeError(f"no photos in {', '.join(map(str, inputs))}")
    suffixes = {source: output_suffix(source) for source in sources}
    jobs, taken = [], set[str]()
    # Photos that keep their format have first claim on their names.
    for source in sorted(sources, key=lambda source: suffixes[source] != source.suffix):
        stem = stem_of(source)
        marked = source.name.replace(".", "_")
        for name in chain([stem, marked], (f"{marked}_{number}" for number in count(2))):
            outputs = naming(sources[source], name, suffixes[source])
            if taken.isdisjoint(map(_key, outputs)):
                break
        taken.update(map(_key, outputs))
        jobs.append(Job(source, outputs))
    return jobs
