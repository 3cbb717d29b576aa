"""Deploy the demo as a Hugging Face Space, fit for CPU Basic and ZeroGPU. Run it in a checkout."""

import argparse
import shutil
import tempfile
import tomllib
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi

from unshade.cli import arguments
from unshade.errors import UnshadeError

ROOT = Path(__file__).parent.parent
PACKAGES = ("unshade", "shadowgan", "intrinsicgan")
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


def _training_folders(contracts: list[dict[str, Any]]) -> set[str]:
    """The names of the packages that inference may not import, from the import contracts."""
    (inference,) = (each for each in contracts if each["id"] == "inference")
    return {module.rpartition(".")[2] for module in inference["forbidden_modules"]}


def stage(folder: Path) -> None:
    """Fill `folder` with what the app needs, and nothing else."""
    if not (ROOT / "app.py").exists():
        raise UnshadeError("the demo is not part of the installed package; run this in a checkout")
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    unused = _training_folders(tools["importlinter"]["contracts"])
    kinds = ["*.py", *tools["setuptools"]["package-data"]["*"]]
    patterns = [f"{package}/**/{kind}" for package in PACKAGES for kind in kinds]
    for source in chain.from_iterable(map(ROOT.glob, ["app.py", "LICENSE", *patterns])):
        if unused.isdisjoint(source.relative_to(ROOT).parts):
            target = folder / source.relative_to(ROOT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    # A Space installs Gradio and `spaces` itself.
    needs = (ROOT / "requirements.txt").read_text().splitlines()
    pinned = [f"{line},<={NEWEST_TORCH}" if line.startswith("torch>") else line for line in needs]
    (folder / "requirements.txt").write_text("\n".join(pinned) + "\n")
    (folder / "README.md").write_text(CARD.format(gradio=version("gradio")))


def deploy(args: argparse.Namespace) -> None:
    api = HfApi()
    with tempfile.TemporaryDirectory() as folder:
        stage(Path(folder))
        if not args.update and api.repo_exists(args.repo, repo_type="space"):
            raise UnshadeError(f"the Space {args.repo} exists; add --update to replace its app")
        url = api.create_repo(
            args.repo,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=args.hardware,
            private=args.private or None,
            exist_ok=args.update,
        )
        # `create_repo` changes nothing in a Space that exists. Hide it before any file goes up.
        if args.update and args.private:
            api.update_repo_settings(url.repo_id, repo_type="space", private=True)
        if args.update and args.hardware:
            api.request_space_hardware(url.repo_id, args.hardware)
        api.upload_folder(
            repo_id=url.repo_id,
            repo_type="space",
            folder_path=folder,
            delete_patterns=[f"{package}/*" for package in PACKAGES],
        )
    print(url)


def main() -> int:
    parser = argparse.ArgumentParser("python -m unshade.space", description=__doc__)
    parser.add_argument("repo", metavar="USER/SPACE")
    parser.add_argument(
        "--hardware", choices=("cpu-basic", "zero-a10g"), help="zero-a10g is ZeroGPU"
    )
    parser.add_argument("--private", action="store_true", help="hide the Space from other people")
    parser.add_argument(
        "--update", action="store_true", help="replace the app in an existing Space"
    )
    parser.set_defaults(run=deploy)
    return arguments.run_command(parser)


if __name__ == "__main__":
    raise SystemExit(main())
