"""Options and error handling for the command lines. Nothing heavy, so `--help` is instant."""

import argparse
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unshade.errors import UnshadeError, one_line


def number(
    kind: Callable[[str], float], low: float, high: float = float("inf")
) -> Callable[[str], float]:
    """An argparse type for a number within bounds."""

    def parse(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            bounds = f"at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
            raise argparse.ArgumentTypeError(f"must be {bounds}, not {text}")
        return value

    parse.__name__ = "number"
    return parse


def add_command(
    commands: Any, run: Callable[[argparse.Namespace], int | None]
) -> argparse.ArgumentParser:
    """A subcommand named and described by `run`."""
    parser = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a folder or Hub id (default: the bundled weights)")
    parser.add_argument(
        "--device", default="auto", help="cpu, cuda or mps (default: the quickest present)"
    )


def add_batch_options(parser: argparse.ArgumentParser, output: str) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="photos or folders")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help=output)
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs")
    add_model_options(parser)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every image's scores")
    parser.add_argument("--sheet", type=Path, metavar="FILE", help="draw the best and worst cases")
    add_model_options(parser)


def add_export_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    parser.add_argument("--model", help="a folder or Hub id (default: the bundled weights)")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"run `pip install '.[{extra}]'` in the project's folder"
        raise UnshadeError(f"this needs {error.name}: {advice}") from error


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Call the chosen subcommand's `run`, and show what the user can fix as one line."""
    args = parser.parse_args(argv)
    # The decoders' warnings mean nothing to a user, and whatever matters also raises an error.
    warnings.filterwarnings("ignore", module="PIL")
    for decoder in ("imagecodecs", "tifffile"):
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    try:
        return args.run(args) or 0
    except (UnshadeError, OSError) as error:
        print(f"{parser.prog}: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
