"""Cut the faces out of folders of photos, so that portraits get a share of training.

Usage: python recipes/faces.py OUTPUT FOLDER... It needs scikit-image.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data, feature

SMALLEST = 44
"""The side, in pixels, of the smallest face worth enlarging."""


def main(output: Path, *folders: Path) -> None:
    detector = feature.Cascade(data.lbp_frontal_face_cascade_filename())
    output.mkdir(parents=True, exist_ok=True)
    for file in sorted(file for folder in folders for file in folder.iterdir()):
        photo = Image.open(file).convert("RGB")
        photo.thumbnail((640, 640))
        faces = detector.detect_multi_scale(
            np.asarray(photo), 1.25, 1, (SMALLEST, SMALLEST), (400, 400), min_neighbor_number=5
        )
        for index, face in enumerate(faces):
            x, y, side = face["c"], face["r"], face["width"]
            box = np.array([x - side / 2, y - side / 2, x + 1.5 * side, y + 1.5 * side])
            photo.crop(box.clip(0, 2 * photo.size).tolist()).save(
                output / f"{file.stem}-{index}.png"
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
