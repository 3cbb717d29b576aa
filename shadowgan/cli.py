"""Remove shadows from photos of any size, with no mask."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unshade.cli import arguments
from unshade.errors import UnshadeError
from unshade.photo.formats import WRITABLE

if TYPE_CHECKING:
    from shadowgan.result import Removal
    from unshade.cli.plan import Job


def _jobs(args: argparse.Namespace, one_file: bool) -> "list[Job]":
    """Each job's outputs are the result, the matte, or both in that order."""
    from unshade.cli.plan import Job, plan

    def naming(folder: Path, stem: str, suffix: str) -> list[Path]:
        result, matte = folder / f"{stem}{suffix}", folder / f"{stem}_matte.png"
        return [matte] if args.matte_only else [result, matte] if args.matte else [result]

    output = Path(args.output)
    if not one_file:
        return plan(args.inputs, output, naming, args.overwrite)
    if len(args.inputs) > 1 or args.inputs[0].is_dir():
        raise UnshadeError(f"{output} names one file, but several photos need a folder or a .pdf")
    outputs = [output] if args.matte_only else naming(output.parent, output.stem, output.suffix)
    return [Job(args.inputs[0], outputs)]


def _remover(args: argparse.Namespace) -> "Callable[[Path], Removal]":
    """Load the model, mask and hint once, and return what processes one photo."""
    from shadowgan.runtime import load
    from unshade.cli.batch import note
    from unshade.photo.read import read_photo

    mask, hint = (path and read_photo(path, as_stored=True) for path in (args.mask, args.hint))
    model = load(args.model, args.device)

    def process(source: Path) -> "Removal":
        result = model.remove(source, args.strength, mask, hint=hint, page=args.page)
        if args.page and not result.page_found:
            note(source, "no paper found, so it was treated as an ordinary photo")
        if not result.shadow_found and not (args.page and result.page_found):
            note(source, "no shadow found")
        return result

    return process


def remove(args: argparse.Namespace) -> int:
    """Remove the shadows from photos, or from folders of them."""
    from unshade.cli.batch import run_jobs, run_pdf
    from unshade.cli.plan import find_photos, names_file

    output, one_file = Path(args.output), names_file(args.output, [*WRITABLE, ".pdf"])
    also_read = [path for path in (args.mask, args.hint) if path]
    if one_file and output.suffix.lower() == ".pdf":
        if args.matte or args.matte_only:
            raise UnshadeError("a PDF holds no mattes; write those to a folder with --matte-only")
        sources, process = list(find_photos(args.inputs, output)), _remover(args)
        return run_pdf(sources, lambda path: process(path).photo, output, args.overwrite, also_read)

    def save(result: "Removal", paths: list[Path | None]) -> None:
        writers = [result.save_matte] if args.matte_only else [result.save, result.save_matte]
        for path, write in zip(paths, writers, strict=False):
            if path:
                write(path)

    return run_jobs(_jobs(args, one_file), _remover(args), save, args.overwrite, also_read)


def evaluate(args: argparse.Namespace) -> None:
    """Score a model, or another method's results, on test pairs."""
    from shadowgan.evaluation.report import folder_method, model_method, score_source
    from shadowgan.model import ShadowGAN
    from shadowgan.remover import BUNDLED
    from unshade.cli.protect import check_report_outputs

    check_report_outputs(args, BUNDLED, args.results, args.only)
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
    from shadowgan.remover import BUNDLED
    from unshade.cli.protect import check_export_output
    from unshade.modeling.export import export_onnx

    check_export_output(args, BUNDLED)
    export_onnx(ShadowGAN.from_pretrained(args.model), args.output, args.overwrite)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("shadowgan", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = arguments.add_command(commands, remove)
    arguments.add_batch_options(command, "a folder, a .pdf, or a file name for one photo")
    add = command.add_argument
    add("--strength", type=arguments.number(float, 0, 1), default=1.0, help="0 to 1 (default: 1)")
    add("--mask", type=Path, metavar="FILE", help="change only where this image is white")
    add("--hint", type=Path, metavar="FILE", help="there is a shadow where this image is white")
    add("--page", action="store_true", help="make a scan: white paper, dark print, colours kept")
    add("--matte", action="store_true", help="also write the shadow found, as STEM_matte.png")
    add("--matte-only", action="store_true", help="write the matte, and no result")

    command = arguments.add_command(commands, evaluate)
    add = command.add_argument
    add("--data", required=True, metavar="SOURCE", help="pairs, or photos with masks")
    add("--results", type=Path, metavar="DIR", help="score these images, matched by name")
    add("--size", choices=("256", "full"), default="256", help="the size to score at")
    add("--only", type=Path, metavar="FILE", help="the inputs to score, one name a line")
    add("--match-gain", action="store_true", help="first fit one gain per channel to each target")
    add("--no-shadow", action="store_true", help="feed in the targets, which should not change")
    arguments.add_report_options(command)

    arguments.add_export_options(arguments.add_command(commands, export))
    return arguments.run_command(parser, argv)
