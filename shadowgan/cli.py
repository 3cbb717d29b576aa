"""Remove shadows from photos of any size, with no mask."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unshade.cli import arguments
from unshade.errors import UnshadeError
from unshade.photo.formats import PHOTO_SUFFIXES

if TYPE_CHECKING:
    from unshade.cli.plan import Job


def _jobs(args: argparse.Namespace) -> "list[Job]":
    from unshade.cli.plan import Job, plan

    def naming(folder: Path, stem: str, suffix: str) -> list[Path]:
        return [folder / f"{stem}{suffix}", *([folder / f"{stem}_matte.png"] if args.matte else [])]

    output = args.output
    if output.suffix.lower() not in PHOTO_SUFFIXES or output.is_dir():
        return plan(args.inputs, output, naming)
    if len(args.inputs) > 1 or args.inputs[0].is_dir():
        raise UnshadeError(f"{output} names one file, but several photos need a folder")
    return [Job(args.inputs[0], naming(output.parent, output.stem, output.suffix))]


def remove(args: argparse.Namespace) -> int:
    """Remove the shadows from photos, or from folders of them."""
    from shadowgan.model import ShadowGAN
    from unshade.cli.batch import run_jobs

    jobs = _jobs(args)
    if args.mask and any(
        path.resolve() == args.mask.resolve() for job in jobs for path in job.outputs
    ):
        raise UnshadeError(f"a result would overwrite the mask, {args.mask}")
    model = ShadowGAN.from_pretrained(args.model, device=args.device)

    def process(source: Path, outputs: list[Path | None]) -> None:
        result = model.remove(source, args.strength, args.mask)
        for path, save in zip(outputs, (result.save, result.save_matte), strict=False):
            if path:
                save(path)

    return run_jobs(jobs, process, args.overwrite)


def evaluate(args: argparse.Namespace) -> None:
    """Score a model, or another method's results, on test pairs."""
    from shadowgan.evaluation.report import folder_method, model_method, score_source
    from shadowgan.model import ShadowGAN

    if args.results:
        method = folder_method(args.results)
    else:
        method = model_method(ShadowGAN.from_pretrained(args.model, device=args.device))
    lines = args.only.read_text("utf-8-sig", "replace").splitlines() if args.only else None
    only = None if lines is None else {Path(line.strip()).stem for line in lines}
    side = None if args.size == "full" else int(args.size)
    report = score_source(method, args.data, side, only, args.match_gain, args.no_shadow)
    report.publish(args.json, args.sheet)


def export(args: argparse.Namespace) -> None:
    """Write the model as ONNX."""
    from shadowgan.model import ShadowGAN
    from unshade.modeling.export import export_onnx

    export_onnx(ShadowGAN.from_pretrained(args.model), args.output, args.overwrite)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("shadowgan", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = arguments.add_command(commands, remove)
    arguments.add_batch_options(command, "a folder, or a file name for one photo")
    add = command.add_argument
    add("--strength", type=arguments.number(float, 0, 1), default=1.0, help="0 to 1 (default: 1)")
    add("--mask", type=Path, metavar="FILE", help="change only where this image is white")
    add("--matte", action="store_true", help="also write the shadow found, as STEM_matte.png")

    command = arguments.add_command(commands, evaluate)
    add = command.add_argument
    add("--data", required=True, metavar="SOURCE", help="a folder of pairs, Parquet or a Hub id")
    add("--results", type=Path, metavar="DIR", help="score these images, matched by name")
    add("--size", choices=("256", "full"), default="256", help="the size to score at")
    add("--only", type=Path, metavar="FILE", help="the inputs to score, one name a line")
    add("--match-gain", action="store_true", help="first fit one gain per channel to each target")
    add("--no-shadow", action="store_true", help="feed in the targets, which should not change")
    arguments.add_report_options(command)

    arguments.add_export_options(arguments.add_command(commands, export))
    return arguments.run_command(parser, argv)
