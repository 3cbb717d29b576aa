"""Finding the examples of a data set, in folders, zips, Parquet files or on the Hub."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from unshade.cli.arguments import needs_extra
from unshade.errors import DataError, cause_of
from unshade.photo.formats import PHOTO_SUFFIXES
from unshade.photo.pixels import Pixels, as_rgb
from unshade.photo.read import read_photo

Node = Path | zipfile.Path
"""A file or folder, on disk or inside a zip."""
CUTOUT = "cutout"
"""The one role whose images keep their transparency, as a fourth channel."""


@contextmanager
def hub_errors(failure: str) -> Iterator[None]:
    """Report a failed call to a Hub client as one line. Their errors share no base class."""
    try:
        yield
    except Exception as error:
        cause = (cause_of(error.__cause__ or error) or repr(error)).splitlines()[0]
        raise DataError(f"{failure}: {cause}") from error


@dataclass(frozen=True)
class DataSource:
    """One `--data` argument: `LOCATION[,key=value...]`."""

    location: str
    options: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str, keys: tuple[str, ...]) -> "DataSource":
        known = ("weight", "revision", "split", "file", "terms", *keys)
        location, *rest = [text] if Path(text).exists() else re.split(r",(?=\w+=)", text)
        options = dict(option.split("=", 1) for option in rest)
        if unknown := options.keys() - set(known):
            raise DataError(
                f"{text}: unknown option {min(unknown)}; choose from {', '.join(known)}"
            )
        if not re.fullmatch(r"(?=.*[1-9])\d*\.?\d*", options.get("weight", "1")):
            raise DataError(f"{text}: the weight must be a number above zero")
        if options.get("labels", "model") != "model":
            raise DataError(f"{location}: the only value of labels is model")
        return cls(location, options)

    def __str__(self) -> str:
        """The argument that gives this source from any working directory."""
        location = str(self.path.absolute()) if self.path.exists() else self.location
        return ",".join([location, *(f"{key}={value}" for key, value in self.options.items())])

    @property
    def weight(self) -> float:
        return float(self.options.get("weight", 1))

    @property
    def model_labelled(self) -> bool:
        return "labels" in self.options

    @property
    def path(self) -> Path:
        return Path(self.location).expanduser()

    @property
    def is_table(self) -> bool:
        """Whether `datasets` reads this: Parquet on disk, or anything that looks like a Hub id."""
        if "file" in self.options:
            return False
        if not self.path.exists():
            if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.location) or self.path.parent.is_dir():
                raise DataError(f"{self.location}: no such file or folder")
            return True
        tables = (self.path.glob(pattern) for pattern in ("*.parquet", "*/*.parquet"))
        return self.path.suffix == ".parquet" or any(map(any, tables))

    @property
    def root(self) -> Node:
        path = self.path
        if file := self.options.get("file"):
            revision = self.options.get("revision")
            with hub_errors(f"cannot fetch {file} from {self.location}"):
                path = Path(
                    hf_hub_download(self.location, file, repo_type="dataset", revision=revision)
                )
        if path.is_dir():
            return path
        if not zipfile.is_zipfile(path):
            raise DataError(f"{self.location}: expected a folder, a zip or a Parquet file")
        return zipfile.Path(path)

    def folder(self, split: str) -> Node | None:
        """The folder of a split, if there is one. Archives wrap the splits in one more folder."""
        root = self.root
        inner = children(root)
        return subfolder(root, split) or (subfolder(inner[0], split) if len(inner) == 1 else None)

    def has(self, split: str) -> bool:
        """Whether asking for `split` gives that part alone. A table that lacks it is refused."""
        return not self.path.is_file() if self.is_table else self.folder(split) is not None

    def or_mirror(self, mirrors: Mapping[str, "DataSource"]) -> "DataSource":
        """The Hub mirror that a data set's short name stands for, unless it is a local path."""
        mirror = None if self.path.exists() else mirrors.get(self.location.lower())
        return DataSource(mirror.location, {**mirror.options, **self.options}) if mirror else self

    @property
    def label(self) -> str:
        """A name for model cards, which says nothing of the disk it was on."""
        return self.path.resolve().name if self.path.exists() else self.location


@dataclass(frozen=True)
class Record:
    """One example: encoded images by role. Examples of one `scene` stay on one side of a split."""

    name: str
    files: Mapping[str, Node | bytes]
    scene: str | None = None

    def read(self, role: str) -> bytes:
        file = self.files[role]
        try:
            return file if isinstance(file, bytes) else file.read_bytes()
        except (OSError, zipfile.BadZipFile) as error:
            raise DataError(f"{self.label(role)}: {error}") from error

    def pixels(self, role: str) -> Pixels:
        photo = read_photo(self.read(role), self.label(role), as_stored=True)
        if role != CUTOUT:
            return as_rgb(photo.pixels)
        if photo.alpha is None:
            raise DataError(f"{self.label(role)} is not cut out: it has no transparent pixels")
        return np.dstack([as_rgb(photo.pixels), photo.alpha])

    def decode(self) -> dict[str, Pixels]:
        images = {role: self.pixels(role) for role in self.files}
        self.check_sizes({role: f"{x.shape[1]}x{x.shape[0]}" for role, x in images.items()})
        return images

    def check_sizes(self, sizes: Mapping[str, str]) -> None:
        if len(set(sizes.values())) > 1:
            each = (f"{self.label(role)} is {size}" for role, size in sizes.items())
            raise DataError(f"sizes differ: {', '.join(each)}")

    def label(self, role: str) -> str:
        file = self.files[role]
        return f"{self.name} ({role})" if isinstance(file, bytes) else str(file)


def children(folder: Node) -> list[Node]:
    """A folder's entries by name, without the litter that file managers leave."""
    entries: list[Any] = list(folder.iterdir()) if folder.is_dir() else []
    kept = (entry for entry in entries if not entry.name.startswith((".", "__MACOSX")))
    return sorted(kept, key=lambda entry: entry.name)


def photos_in(folder: Node) -> list[Node]:
    return [file for file in children(folder) if Path(file.name).suffix.lower() in PHOTO_SUFFIXES]


def subfolder(folder: Node, *names: str) -> Node | None:
    """The first of `names` that is a folder in `folder`, in upper or lower case."""
    found = {entry.name.lower(): entry for entry in children(folder) if entry.is_dir()}
    return next((found[name.lower()] for name in names if name.lower() in found), None)


def report(problems: list[str]) -> None:
    if problems:
        more = f"; and {len(problems) - 20} more" if len(problems) > 20 else ""
        raise DataError("; ".join(problems[:20]) + more)


def pair_name(stem: str) -> str:
    """The name that a photo shares with its twin: SRD adds a suffix to its targets."""
    return re.sub(r"_(no_shadow|free)$", "", stem)


def match_by_name(folders: Mapping[str, Node], key: Callable[[str], str] = str) -> list[Record]:
    """One record for each file stem, after `key`. Every folder must hold each stem once."""
    problems, named = [], {role: dict[str, Node]() for role in folders}
    for role, folder in folders.items():
        for file in photos_in(folder):
            first = named[role].setdefault(key(Path(file.name).stem), file)
            if first is not file:
                problems.append(f"{file} and {first.name} have the same name")
    names = sorted(set().union(*named.values()))
    for name in names:
        if missing := [role for role in folders if name not in named[role]]:
            present = next(files[name] for files in named.values() if name in files)
            problems.append(f"{present} has no match in {folders[missing[0]]}")
    report(problems if names else [f"{next(iter(folders.values()))} holds no images"])
    return [Record(name, {role: named[role][name] for role in folders}) for name in names]


def table_records(
    source: DataSource, split: str, roles: tuple[str, ...], optional: tuple[str, ...] = ()
) -> Iterator[Record]:
    """Rows of a `datasets` data set. Columns are named for their roles, or by options."""
    with needs_extra("train"):
        import datasets

    split = source.options.get("split", split)
    with hub_errors(f"cannot load {source.location}"):
        if source.path.is_file():
            table = datasets.load_dataset("parquet", data_files=str(source.path), split="train")
        else:
            location = str(source.path) if source.path.exists() else source.location
            revision = source.options.get("revision")
            table = datasets.load_dataset(location, split=split, revision=revision)
    columns = {role: source.options.get(role, role) for role in (*roles, *optional)}
    for role, column in list(columns.items()):
        if column in table.column_names:
            table = table.cast_column(column, datasets.Image(decode=False))  # Keeps 16 bits.
        elif role in optional and role not in source.options:
            del columns[role]
        else:
            raise DataError(
                f"{source.location} has no column {column!r}, only {table.column_names}; "
                f"name the right one with ,{role}=COLUMN"
            )
    for index, row in enumerate(table):
        name = Path(str(row.get(source.options.get("name", "filename"), index))).stem
        cells = {role: row[column] or {"bytes": b""} for role, column in columns.items()}
        files = {
            role: Path(cell["path"]) if cell["bytes"] is None else cell["bytes"]
            for role, cell in cells.items()
        }
        yield Record(name, files, str(row["scene"]) if "scene" in row else None)
