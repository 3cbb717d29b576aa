"""Give photos with shadow masks a model-made twin with no shadow, as a rough target.

Usage: python recipes/twins.py OUTPUT FOLDER... [--model WEIGHTS] [--least SHARE]. Each FOLDER has
`shadow/` and `mask/`. OUTPUT gets those two and `shadow_free/`. Run it again to resume.
"""

import argparse
import shutil
from pathlib import Path

from shadowgan import ShadowGAN
from unshade.data.sources import match_by_name


def main(output: Path, folders: list[Path], weights: str | None, least: float) -> None:
    model = ShadowGAN.from_pretrained(weights)
    for folder in folders:
        for record in match_by_name({role: folder / role for role in ("shadow", "mask")}):
            name = f"{folder.name}-{record.name}"
            twin = output / "shadow_free" / f"{name}.png"
            shadow = record.pixels("mask")[..., 0] > 127
            if twin.exists() or shadow.mean() < least:
                continue
            for role, file in record.files.items():
                (output / role).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(str(file), output / role / f"{name}{Path(str(file)).suffix}")
            model.remove(record.pixels("shadow"), hint=shadow).save(twin)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--least", type=float, default=0.03, help="share of a photo in shadow")
    args = parser.parse_args()
    main(args.output, args.folders, args.model, args.least)
