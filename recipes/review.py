"""Correct the teacher's masks where it took hair, fur, water or a dark backdrop for a shadow.

Usage: python recipes/review.py LABELLED. The verdicts in review.json are model-labelled too: a
vision-language model looked at the 420 photos with the largest masks. A `lit` photo has no cast
shadow. In an `unsure` one, the mask mixes shadows with dark things.
"""

import json
import sys
from pathlib import Path

from unshade.photo.read import read_photo
from unshade.photo.write import write_photo

WHITEST = {"lit": 0, "unsure": 120}
"""The level of 255 at which each verdict cuts a mask off."""


def main(labelled: Path) -> None:
    for verdict, names in json.loads(Path(__file__).with_suffix(".json").read_text()).items():
        for name in names:
            folder, stem = name.split("/")
            for file in (labelled / folder / "mask").glob(f"{stem}.png"):
                write_photo(read_photo(file).pixels.clip(max=WHITEST[verdict]), file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
