"""Keeps `evaluate` and `export` from writing over the files that they read."""

import argparse
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from unshade.errors import UnshadeError
from unshade.files import file_id, is_among
from unshade.photo.formats import WRITABLE


def check_report_outputs(args: argparse.Namespace, bundled: Path, *inputs: Path | None) -> None:
    """Refuse a `--json` or `--sheet` that would replace the model, data, `inputs` or the other."""
    if args.sheet and args.sheet.suffix.lower() not in WRITABLE:
        raise UnshadeError(f"cannot write {args.sheet}: end it in one of {', '.join(WRITABLE)}")
    if args.json and args.sheet and os.path.realpath(args.json) == os.path.realpath(args.sheet):
        raise UnshadeError(f"--json and --sheet both name {args.sheet}")
    location = re.split(r",(?=\w+=)", args.data)[0]  # Without the source's options.
    inputs = (*inputs, Path(args.data), Path(location).expanduser())
    for output in filter(None, (args.json, args.sheet)):
        # JSON inside a folder of pictures is an earlier report, not an input.
        data = (
            file
            for path in filter(None, inputs)
            for file in _files_in(path)
            if file == path or file.suffix != ".json"
        )
        _refuse(output, chain(data, _model_files(args.model, bundled)))


def check_export_output(args: argparse.Namespace, bundled: Path) -> None:
    """Refuse an `-o` that would replace the model, or any file without `--overwrite`."""
    _refuse(args.output, _model_files(args.model, bundled))
    if file_id(args.output) and not args.overwrite:
        raise UnshadeError(f"{args.output} exists; pass --overwrite to replace it")


def _refuse(output: Path, inputs: Iterator[Path]) -> None:
    if is_among(output, inputs):
        raise UnshadeError(f"{output} would overwrite an input; choose another name")


def _model_files(model: str | None, bundled: Path) -> Iterator[Path]:
    """All of the bundled model, or the files that make up a saved one."""
    if not model:
        return bundled.iterdir()
    names = "config.json", "model.safetensors", "README.md"
    return (Path(model).expanduser() / name for name in names)


def _files_in(path: Path) -> Iterator[Path]:
    """`path` and all that is under it, through links to folders too."""
    yield path
    seen = {file_id(path)}
    for parent, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if file_id(Path(parent, name)) not in seen]
        seen.update(file_id(Path(parent, name)) for name in folders)
        yield from (Path(parent, name) for name in files)
