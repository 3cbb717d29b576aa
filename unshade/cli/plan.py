"""Decides, before anything is written, which photo goes to which file."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from pathlib import Path

from unshade.cli.ledger import Ledger, name_key
from unshade.errors import UnshadeError
from unshade.files import file_id
from unshade.photo.formats import PHOTO_SUFFIXES, WRITABLE, file_format

Naming = Callable[[Path, str, str], list[Path]]
"""From an output folder, a stem and the suffix of the photo's format to its output files."""
STAND_INS = {"HEIF": "JPEG", "GIF": "PNG"}
"""What is written for the formats that are only read."""
FILE_SUFFIX = re.compile(r"\.(?!v?\d+$)[a-z0-9]{1,5}", re.IGNORECASE)
"""An ending that reads as a file's type. Those of `out.v2` and `2024.06` do not."""


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: list[Path]
    stem: str = ""
    ledger: Ledger | None = None
    """That of the outputs' folder. A result whose name the user chose has none."""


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


def natural_key(name: str | Path) -> list[list[str | int]]:
    """A sort key that ignores case and puts `page2` before `page10`, one folder at a time."""
    return [
        [int(run) if index % 2 else run for index, run in enumerate(re.split(r"(\d+)", part))]
        for whole in Path(name_key(name)).parts
        for part in os.path.splitext(whole)
    ]


def names_file(output: str, suffixes: Sequence[str] = ()) -> bool:
    """Whether `-o` means a file with one of `suffixes`, not a folder. Other files are refused."""
    suffix = Path(output).suffix.lower()
    if output.endswith(("/", os.sep)) or os.path.isdir(os.path.realpath(output)):
        return False
    if suffix not in suffixes and FILE_SUFFIX.fullmatch(suffix):
        choice = f"end it in one of {', '.join(suffixes)}" if suffixes else "this needs a folder"
        raise UnshadeError(f"cannot write {output}: {choice}; for a folder, write {output}/")
    return suffix in suffixes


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


def find_photos(inputs: Sequence[Path], output: Path) -> dict[Path, Path]:
    """Each photo once, with its output folder. Several input folders keep their own names."""
    found: dict[str, tuple[Path, Path]] = {}
    several = sum(path.is_dir() for path in inputs) > 1
    for path in inputs:
        if not path.is_dir():
            found.setdefault(os.path.abspath(path), (path, output))
            continue
        if file_id(path) == file_id(output):
            raise UnshadeError(
                f"{output} is an input folder; results would overwrite or join the photos"
            )
        root = output / path.resolve().name if several else output
        for file in _walk(path, Path(os.path.realpath(output))):
            found.setdefault(os.path.abspath(file), (file, root / file.parent.relative_to(path)))
    if not found:
        raise UnshadeError(f"no photos in {', '.join(map(str, inputs))}")
    return dict(found.values())


def plan(
    inputs: Sequence[Path], output: Path, naming: Naming, overwrite: bool = False
) -> list[Job]:
    """One job a photo. No two share an output, and none adopts an earlier photo's result."""
    if output.exists() and not output.is_dir():
        raise UnshadeError(f"{output} is a file, but the results need a folder")
    folders, ledger_of = find_photos(inputs, output), cache(Ledger)
    suffixes = {source: output_suffix(source) for source in folders}
    jobs, taken = dict[Path, Job](), set[str]()

    def outputs_for(source: Path, stem: str) -> list[Path]:
        return naming(folders[source], stem, suffixes[source])

    wanted = Counter(
        name_key(path) for source in folders for path in outputs_for(source, stem_of(source))
    )

    def is_free(path: Path, source: Path) -> bool:
        if name_key(path) in taken:
            return False
        if overwrite or not file_id(path):
            return True
        entry = ledger_of(path.parent).by_result.get(name_key(path.name))
        if entry is None:  # Of unknown origin: it counts as done, unless it could be another's.
            return wanted[name_key(path)] <= 1
        return name_key(entry.source) == name_key(source.name) and entry.came_from(source)

    def assign(source: Path, stems: Iterator[str]) -> None:
        for stem in stems:
            outputs = outputs_for(source, stem)
            if all(is_free(path, source) for path in outputs):
                taken.update(map(name_key, outputs))
                jobs[source] = Job(source, outputs, stem, ledger_of(folders[source]))
                return

    # Photos keep the names that earlier runs gave them.
    for source, folder in folders.items():
        entries = ledger_of(folder).by_source.get(name_key(source.name), ())
        plain = (entry for entry in entries if entry.stem == os.path.basename(entry.stem))
        assign(source, (entry.stem for entry in plain if entry.came_from(source)))
    # Of the rest, those that keep their format have first claim.
    for source in sorted(folders, key=lambda source: suffixes[source] != source.suffix):
        if source not in jobs:
            marked = source.name.replace(".", "_")
            assign(source, chain([stem_of(source), marked], (f"{marked}_{n}" for n in count(2))))
    return [jobs[source] for source in folders]
