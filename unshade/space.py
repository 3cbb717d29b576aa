"""Deploy the demo as a Hugging Face Space, fit for CPU Basic and ZeroGPU. Run it in a checkout."""

import argparse
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import HfApi

from unshade import cli
from unshade.errors import UnshadeError

ROOT = Path(__file__).parent.parent
NEEDED = (
    "app.py",
    "LICENSE",
    "unshade/*.py",
    "*gan/*.py",
    "*gan/weights/*",
    "*gan/examples/*.jpg",
)
UNUSED = {
    *("batch", "export", "metrics", "report", "sheet", "sources", "space", "__main__"),
    *(
        "data",
        "discriminator",
        "evaluate",
        "losses",
        "presets",
        "synthesis",
        "task",
        "training_options",
    ),
}
"""Modules that only the command lines and training import."""
NEWEST_TORCH = "2.11"
"""ZeroGPU takes no newer release."""
CARD = """---
title: Unshade
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
license: mit
short_description: Remove shadows, or split a photo into albedo and shading
---

Shadow removal and intrinsic decomposition for photos of any size.
The card in each `weights` folder gives the training data and their terms.
"""


def stage(folder: Path) -> None:
    """Fill `folder` with what the app needs, and nothing else."""
    if not (ROOT / "app.py").exists():
        raise UnshadeError("the demo is not part of the installed package; run this in a checkout")
    for source in (path for pattern in NEEDED for path in ROOT.glob(pattern)):
        if source.stem not in UNUSED:
            target = folder / source.relative_to(ROOT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    # A Space installs Gradio and `spaces` itself, and trains nothing.
    needs = (ROOT / "requirements.txt").read_text().split("\n# The demo")[0].splitlines()[1:]
    pinned = [f"{line},<={NEWEST_TORCH}" if line.startswith("torch>") else line for line in needs]
    (folder / "requirements.txt").write_text("\n".join(pinned) + "\n")
    (folder / "README.md").write_text(CARD.format(gradio=version("gradio")))


def deploy(args: argparse.Namespace) -> None:
    api = HfApi()
    with tempfile.TemporaryDirectory() as folder:
        stage(Path(folder))
        url = api.create_repo(
            args.repo,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=args.hardware,
            private=args.private,
            exist_ok=args.update,
        )
        api.upload_folder(repo_id=url.repo_id, repo_type="space", folder_path=folder)
    print(url)


def main() -> int:
    parser = argparse.ArgumentParser("python -m unshade.space", description=__doc__)
    parser.add_argument("repo", metavar="USER/SPACE")
    parser.add_argument(
        "--hardware", choices=("cpu-basic", "zero-a10g"), help="zero-a10g is ZeroGPU"
    )
    parser.add_argument("--private", action="store_true")
    parser.add_argument(
        "--update", action="store_true", help="replace the files of an existing Space"
    )
    parser.set_defaults(run=deploy)
    return cli.run_command(parser)


if __name__ == "__main__":
    raise SystemExit(main())
