"""Split photos of any size into albedo and shading."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from intrinsicgan.outputs import FORMATS, layer_paths
from unshade.cli import arguments


def decompose(args: argparse.Namespace) -> int:
    """Write STEM_albedo and STEM_shading for photos, or for folders of them."""
    from intrinsicgan.runtime import load
    from unshade.cli.batch import run_jobs
    from unshade.cli.plan import names_file, plan

    def naming(folder: Path, stem: str, _suffix: str) -> list[Path]:
        return layer_paths(folder, stem, args.format)

    names_file(args.output)  # No kind of file can hold the layers, so this refuses them all.
    jobs = plan(args.inputs, Path(args.output), naming, args.overwrite)
    model = load(args.model, args.device)
    return run_jobs(
        jobs, model.decompose, lambda parts, paths: parts.write(paths, args.format), args.overwrite
    )


def evaluate(args: argparse.Namespace) -> None:
    """Score a model beside the no-learning baselines."""
    from intrinsicgan.decomposer import BUNDLED
    from intrinsicgan.evaluation.report import score_source
    from intrinsicgan.model import IntrinsicGAN
    from unshade.cli.protect import check_report_outputs

    check_report_outputs(args, BUNDLED)
    model = IntrinsicGAN.from_pretrained(args.model, device=args.device)
    score_source(model, args.data).publish(args.json, args.sheet)


def export(args: argparse.Namespace) -> None:
    """Write the model as ONNX."""
    from intrinsicgan.decomposer import BUNDLED
    from intrinsicgan.model import IntrinsicGAN
    from unshade.cli.protect import check_export_output
    from unshade.modeling.export import export_onnx

    check_export_output(args, BUNDLED)
    export_onnx(IntrinsicGAN.from_pretrained(args.model), args.output, args.overwrite)


def render(args: argparse.Namespace) -> None:
    """Render scenes with known albedo and shading, as a data set to train on."""
    from unshade.cli.plan import names_file

    names_file(args.output)  # Refuses a name that looks like a file.
    with arguments.needs_extra("render"):
        from unshade.render.dataset import render_dataset

    render_dataset(Path(args.output), args.count, args.seed, args.size, args.rooms, args.furniture)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("intrinsicgan", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = arguments.add_command(commands, decompose)
    arguments.add_batch_options(command, "a folder")
    formats = "sRGB PNG in 8 or 16 bits, or linear EXR (default: png)"
    command.add_argument("--format", choices=FORMATS, default="png", help=formats)

    command = arguments.add_command(commands, evaluate)
    command.add_argument(
        "--data", required=True, metavar="SOURCE", help="Sintel, MIT, shadow pairs or masks"
    )
    arguments.add_report_options(command)

    arguments.add_export_options(arguments.add_command(commands, export))

    add = arguments.add_command(commands, render).add_argument
    add("-o", "--output", required=True, metavar="DIR")
    add(
        "--count", type=arguments.number(int, 1), default=704, help="scenes, at about a second each"
    )
    add("--size", type=arguments.number(int, 32, 2048), default=384, help="pixels a side")
    add("--seed", type=arguments.number(int, 0), default=0)
    add(
        "--rooms",
        type=Path,
        nargs="+",
        default=[],
        metavar="XML",
        help="Mitsuba 0.6 scenes to visit too",
    )
    libraries = "Sweet Home 3D libraries, whose models fill most scenes"
    add("--furniture", type=Path, nargs="+", default=[], metavar="SH3F", help=libraries)
    return arguments.run_command(parser, argv)
